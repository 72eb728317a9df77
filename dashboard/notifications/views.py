from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from dashboard.access import ProjectRequest, Role, actor, project_view
from dashboard.forms import posted
from dashboard.models import Delivery
from dashboard.notifications.channels import add_channel, remove_channel
from dashboard.notifications.forms import ChannelForm
from dashboard.notifications.messages import headline, trial
from dashboard.team.accounts import site_url
from experiments.locks import writing
from experiments.models import Project

_RECENT = 20


@never_cache
@project_view(Role.ADMIN)
def channels(request: ProjectRequest, project: Project) -> HttpResponse:
    form, created = ChannelForm(posted(request)), None
    if form.is_valid():
        with form.showing_problems():
            site = site_url(request)
            created = add_channel(project, site=site, actor=actor(request), **form.cleaned_data)
            form = ChannelForm()
    deliveries = Delivery.objects.filter(channel__project=project).select_related("channel")
    recent = deliveries.order_by("-id")[:_RECENT]
    context = {
        "form": form,
        "created": created,
        "channels": project.channels.all(),
        "deliveries": [(each, headline(each.message)) for each in recent],
        "sending": any(each.state == Delivery.State.WAITING and not each.error for each in recent),
    }
    return render(request, "team/notifications.html", context)


@project_view(Role.ADMIN)
@require_POST
def send_test(request: ProjectRequest, project: Project, channel_id: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, id=channel_id)
    with writing():
        # One at a time: a second click replaces a test that has not got through.
        channel.deliveries.filter(message__type="test").exclude(state=Delivery.State.SENT).delete()
        channel.deliveries.create(message=trial(channel))
    return redirect("notifications", project.key)


@project_view(Role.ADMIN)
@require_POST
def remove(request: ProjectRequest, project: Project, channel_id: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, id=channel_id)
    remove_channel(channel, actor=actor(request))
    messages.success(request, "The channel is removed.")
    return redirect("notifications", project.key)


@project_view(Role.ADMIN)
@require_POST
def retry(request: ProjectRequest, project: Project, delivery_id: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, channel__project=project, id=delivery_id)
    with writing():
        Delivery.objects.filter(id=delivery.id, state=Delivery.State.FAILED).update(
            state=Delivery.State.WAITING, attempts=0, error="", due_at=timezone.now()
        )
    return redirect("notifications", project.key)
