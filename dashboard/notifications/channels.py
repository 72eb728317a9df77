import base64
import secrets

from dashboard.models import Channel
from experiments.locks import hold_until_commit, writing
from experiments.models import Project
from experiments.problems import Conflict
from experiments.services.audit import audit

MOST_CHANNELS = 50


def add_channel(
    project: Project, *, kind: str, address: str, topics: list[str], site: str, actor: str
) -> Channel:
    signed = kind == Channel.Kind.WEBHOOK
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode() if signed else ""
    with writing():
        hold_until_commit("notify")
        if project.channels.filter(kind=kind, address=address).exists():
            raise Conflict("Messages go to this address already.", field="address")
        if project.channels.count() >= MOST_CHANNELS:
            raise Conflict(f"A project has at most {MOST_CHANNELS} channels. Remove one first.")
        channel = project.channels.create(
            kind=kind, address=address, topics=topics, secret=secret, site=site
        )
        audit(project, actor, "channel_added", f"Added the channel {channel}.")
    return channel


def remove_channel(channel: Channel, *, actor: str) -> None:
    with writing():
        hold_until_commit("notify")
        audit(channel.project, actor, "channel_removed", f"Removed the channel {channel}.")
        channel.delete()
