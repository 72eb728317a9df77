import os

from django.conf import settings
from django.core.asgi import get_asgi_application

from oddson.database import pool_connections
from oddson.timer import exit_with_parent

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "oddson.settings")
pool_connections(settings.DATABASES["default"])
django_application = get_asgi_application()

# Their models need Django set up.
from experiments.fastpath.app import FastPath  # noqa: E402
from oddson.admission import Admission  # noqa: E402

application: FastPath = FastPath(
    Admission(django_application, lambda: application.core.meter)  # type: ignore[arg-type]
)
exit_with_parent()
