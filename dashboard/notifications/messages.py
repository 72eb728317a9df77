"""What is said. A delivery stores the webhook's form; Slack's and the email's are made from it."""

import html
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from dashboard.models import Channel
from experiments.models import Notice

Message = dict[str, Any]

_HEADLINES = {
    "experiment.verdict": "Verdict",
    "experiment.guardrail": "Guardrail tripped",
    "experiment.health": "Health alarm",
    "test": "Test",
}


def about(notice: Notice, channel: Channel) -> Message:
    experiment, project = notice.experiment, channel.project
    return {
        "type": f"experiment.{notice.kind}",
        "timestamp": notice.at.isoformat(),
        "data": {
            "project": {"key": project.key, "name": project.name},
            "experiment": {"key": experiment.key, "name": experiment.name},
            "key": notice.key,
            "text": notice.text,
            "url": _link(channel, "results", experiment.key),
        },
    }


def trial(channel: Channel) -> Message:
    return {
        "type": "test",
        "timestamp": timezone.now().isoformat(),
        "data": {
            "project": {"key": channel.project.key, "name": channel.project.name},
            "text": "Messages from Oddson will arrive here.",
            "url": _link(channel, "overview"),
        },
    }


def headline(message: Message) -> str:
    """On one line, whatever the names hold."""
    subject = message["data"].get("experiment", message["data"]["project"])
    return " ".join(f"{_HEADLINES[message['type']]}: {subject['name']}".split())


def for_slack(message: Message) -> Message:
    text = html.escape(f"{headline(message)}\n{message['data']['text']}", quote=False)
    # Slack needs <!channel> to alert everybody, but its imitators take a bare @channel.
    text = text.replace("@", "@\N{ZERO WIDTH SPACE}")
    return {"text": f"{text}\n{message['data']['url']}", "mrkdwn": False, "unfurl_links": False}


def _link(channel: Channel, page: str, *arguments: str) -> str:
    site = settings.BASE_URL or channel.site
    return site + reverse(page, args=[channel.project.key, *arguments])
