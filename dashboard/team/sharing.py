"""A read-only link to one experiment's results, for people with no account."""

import secrets

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import ProjectRequest, Role, actor, experiment_view
from dashboard.models import SharedLink
from dashboard.results.views import shared_results
from dashboard.team.accounts import site_url
from experiments.locks import writing
from experiments.models import Experiment
from experiments.services.audit import audit
from experiments.services.definitions import with_parts


@never_cache
@experiment_view(Role.EDITOR)
def share(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    if request.method == "POST":
        with writing():
            new = {"token": secrets.token_urlsafe(24), "actor": actor(request)}
            _, created = SharedLink.objects.get_or_create(experiment=experiment, defaults=new)
            if created:
                audit(experiment, actor(request), "shared", "Created a read-only link.")
        return redirect("share", experiment.project.key, experiment.key)
    link = SharedLink.objects.filter(experiment=experiment).first()
    context = {"experiment": experiment, "link": link, "site": site_url(request)}
    return render(request, "team/share.html", context)


@experiment_view(Role.EDITOR)
@require_POST
def unshare(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    with writing():
        deleted, _ = SharedLink.objects.filter(experiment=experiment).delete()
        if deleted:
            audit(experiment, actor(request), "unshared", "Revoked the read-only link.")
    return redirect("share", experiment.project.key, experiment.key)


@never_cache
@require_safe
def shared(request: HttpRequest, token: str) -> HttpResponse:
    experiment = with_parts(Experiment.objects.filter(shared_link__token=token)).first()
    if experiment is None:
        return render(request, "team/spent.html", status=404)
    response = shared_results(request, experiment)
    response["X-Robots-Tag"] = "noindex"
    return response
