import os

from django.core.asgi import get_asgi_application

from oddson.timer import exit_with_parent

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "oddson.settings")
django_application = get_asgi_application()

from experiments.fastpath.app import FastPath  # noqa: E402  (its models need Django set up)

application = FastPath(django_application)  # type: ignore[arg-type]
exit_with_parent()
