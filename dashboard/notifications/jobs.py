"""Turns each notice into one delivery for each channel, and attempts those that are due.

An attempt is recorded before it is made, so two workers never make the same one. If a worker dies
after sending and before recording that, the message goes again with the same id.
"""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta

from django.utils import timezone

from dashboard.models import Delivery
from dashboard.notifications import messages
from dashboard.notifications.sending import Undelivered, send
from experiments.locks import hold_until_commit, writing
from experiments.models import Notice

logger = logging.getLogger(__name__)

PAUSES = [timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 30, 120, 300, 600, 1440)]
"""After each failed attempt but the last."""
LONGEST_ATTEMPT = timedelta(seconds=30)

_NOTICES_AT_ONCE = 100
_ATTEMPTS_AT_ONCE = 8


def notify() -> bool:
    """Returns whether it left work undone."""
    notices, claimed = _dispatch(), _claim()
    if claimed:
        _attempt(claimed)
    return notices == _NOTICES_AT_ONCE or len(claimed) == _ATTEMPTS_AT_ONCE


def _dispatch() -> int:
    waiting = Notice.objects.filter(dispatched=False).order_by("id")
    if not waiting.exists():
        return 0
    with writing():
        hold_until_commit("notify")
        notices = list(waiting.prefetch_related("experiment__project__channels")[:_NOTICES_AT_ONCE])
        Delivery.objects.bulk_create(
            Delivery(channel=channel, message=messages.about(notice, channel))
            for notice in notices
            for channel in notice.experiment.project.channels.all()
            if notice.kind in channel.topics
        )
        Notice.objects.filter(id__in=[notice.id for notice in notices]).update(dispatched=True)
    return len(notices)


def _claim() -> list[Delivery]:
    due = Delivery.objects.filter(state=Delivery.State.WAITING, due_at__lte=timezone.now())
    if not due.exists():
        return []
    with writing():
        hold_until_commit("notify")
        claimed = list(due.select_related("channel").order_by("due_at", "id")[:_ATTEMPTS_AT_ONCE])
        for delivery in claimed:
            delivery.attempts += 1
            delivery.due_at = timezone.now() + 2 * LONGEST_ATTEMPT
        Delivery.objects.bulk_update(claimed, ["attempts", "due_at"])
    return claimed


def _attempt(deliveries: list[Delivery]) -> None:
    """Side by side and against the clock, so that one slow receiver holds up no other."""
    pool = ThreadPoolExecutor(len(deliveries))
    attempts = [pool.submit(send, delivery) for delivery in deliveries]
    wait(attempts, LONGEST_ATTEMPT.total_seconds())
    pool.shutdown(wait=False)
    for delivery, attempt in zip(deliveries, attempts, strict=True):
        failure = _failure(attempt)
        delivery.error = str(failure or "")
        if failure is None:
            delivery.state = Delivery.State.SENT
        elif failure.final or delivery.attempts > len(PAUSES):
            delivery.state = Delivery.State.FAILED
            logger.warning("Gave up on a message for the %s: %s", delivery.channel, failure)
        else:
            delivery.due_at = timezone.now() + PAUSES[delivery.attempts - 1]
    with writing():
        Delivery.objects.bulk_update(deliveries, ["state", "error", "due_at"])


def _failure(attempt: Future[None]) -> Undelivered | None:
    if not attempt.done():
        return Undelivered("It took too long to answer.")
    error = attempt.exception()
    if error is None or isinstance(error, Undelivered):
        return error
    # Only its type: the text of an error may quote the URL, which is a secret.
    return Undelivered(f"It could not be sent ({type(error).__name__}).")
