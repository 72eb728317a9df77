from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from dashboard.access import ProjectRequest, Role, actor, project_view
from dashboard.forms import posted
from dashboard.team.forms import KeyForm
from experiments.models import Project
from experiments.services.keys import create_key, revoke_key


@never_cache
@project_view(Role.ADMIN)
def keys(request: ProjectRequest, project: Project) -> HttpResponse:
    """Answers a POST with the page itself: a redirect would need the secret stored somewhere."""
    form, created, secret = KeyForm(posted(request)), None, ""
    if form.is_valid():
        created, secret = create_key(project, actor=actor(request), **form.cleaned_data)
        form = KeyForm()
    listed = project.keys.order_by(F("revoked_at").desc(nulls_first=True), "-id")
    context = {"form": form, "created": created, "secret": secret, "keys": listed}
    return render(request, "team/keys.html", context)


@project_view(Role.ADMIN)
@require_POST
def revoke(request: ProjectRequest, project: Project, key_id: int) -> HttpResponse:
    key = get_object_or_404(project.keys, id=key_id)
    revoke_key(key, actor=actor(request))
    messages.success(request, f"The {key} is revoked.")
    return redirect("keys", project.key)
