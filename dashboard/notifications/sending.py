"""One attempt at one delivery. Nothing here touches the database."""

import json
from contextlib import closing
from http import HTTPStatus
from smtplib import SMTPResponseException
from urllib.parse import urlsplit

import requests
from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.utils import timezone
from requests.adapters import HTTPAdapter
from requests_hardened.ip_filter import InvalidIPAddress
from requests_hardened.ip_filter_adapter import IPFilterAdapter
from standardwebhooks import Webhook

from dashboard.models import Channel, Delivery
from dashboard.notifications.messages import for_slack, headline

TIMEOUT_SECONDS = 10


class Undelivered(Exception):
    """Its text is shown to the project's admins, so it holds nothing of the receiver's reply."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


def send(delivery: Delivery) -> None:
    channel = delivery.channel
    if channel.kind == Channel.Kind.EMAIL:
        _mail(delivery)
    elif channel.kind == Channel.Kind.SLACK:
        _post(channel.address, json.dumps(for_slack(delivery.message)), {})
    else:
        body, now, message_id = json.dumps(delivery.message), timezone.now(), delivery.message_id
        signed = {
            "webhook-id": str(message_id),
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(channel.secret).sign(str(message_id), now, body),
        }
        _post(channel.address, body, signed)


def _post(url: str, body: str, headers: dict[str, str]) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "Oddson", **headers}
    request = requests.Request("POST", url, headers, data=body.encode()).prepare()
    # The prepared URL is the one that is dialled, so it is the one to judge.
    target = urlsplit(request.url or "")
    allowed = target.hostname in {host.lower() for host in settings.PRIVATE_WEBHOOK_HOSTS}
    # With no session there are no redirects, proxies or .netrc, and the reply's body is not read.
    adapter = HTTPAdapter() if allowed else IPFilterAdapter(target.scheme == "https")
    try:
        with closing(adapter), adapter.send(request, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            status = reply.status_code
    except InvalidIPAddress:
        raise Undelivered(
            f"{target.hostname} is a private address. Whoever runs Oddson can allow it with "
            "ODDSON_PRIVATE_WEBHOOK_HOSTS.",
            final=True,
        ) from None
    except requests.Timeout:
        raise Undelivered(f"No answer within {TIMEOUT_SECONDS} seconds.") from None
    except requests.exceptions.SSLError:
        raise Undelivered("No secure connection could be made. Check its certificate.") from None
    except requests.RequestException:
        raise Undelivered(f"Could not connect to {target.hostname}.") from None
    if not 200 <= status < 300:
        advice = " Redirects are not followed." if 300 <= status < 400 else ""
        raise Undelivered(f"It answered {status}.{advice}", final=status == HTTPStatus.GONE)


def _mail(delivery: Delivery) -> None:
    if not settings.SENDS_EMAIL:
        raise Undelivered("Oddson has no mail server. Whoever runs it can set ODDSON_EMAIL_URL.")
    email = EmailMessage(
        subject=f"[Oddson] {headline(delivery.message)}",
        body=render_to_string("team/notice.txt", delivery.message["data"]),
        to=[delivery.channel.address],
        headers={
            "Message-ID": f"<{delivery.message_id}@{urlsplit(settings.BASE_URL).hostname}>",
            "Auto-Submitted": "auto-generated",
        },
    )
    try:
        email.send()
    except SMTPResponseException as error:
        raise Undelivered(f"The mail server answered {error.smtp_code}.") from None
    except OSError:
        raise Undelivered("The mail server is away, or refused the address.") from None
