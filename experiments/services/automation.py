"""What a team asked to have done for it: scheduled starts and ends, shipping and retiring."""

from django.db.models import Q
from django.utils import timezone

from experiments.models import Experiment, Notice
from experiments.problems import Problem
from experiments.results.analysis import analyse
from experiments.results.document import ResultsDocument
from experiments.services import editing, lifecycle
from experiments.services.audit import AUTOMATION
from experiments.services.definitions import with_parts

Status = Experiment.Status

_SHIPPING_VERDICTS = {"winner": {"winner"}, "safe_to_ship": {"winner", "safe_to_ship"}}


def follow_schedules() -> None:
    now = timezone.now()
    starting = Q(status=Status.DRAFT, starts_at__lte=now, archived=False)
    ending = Q(status__in=Experiment.LIVE, ends_at__lte=now)
    for experiment in with_parts(Experiment.objects.filter(starting | ending)):
        if experiment.status == Status.DRAFT:
            _start(experiment)
        else:
            _end(experiment)


def act_on(experiment: Experiment, results: ResultsDocument) -> None:
    if experiment.status != Status.RUNNING or experiment.is_holdout:
        return
    strict = {metric.id for metric in experiment.metrics.all() if metric.auto_retire}
    for guardrail in results.guardrails:
        for variant in guardrail.variants:
            if guardrail.id in strict and variant.harmed:
                why = f", which is proven to harm {guardrail.event}"
                lifecycle.retire(experiment, variant.key, actor=AUTOMATION, why=why)
    if any(finding.code == "guardrail_pending" for finding in results.health):
        return
    verdict = results.verdict
    if verdict.variant and verdict.status in _SHIPPING_VERDICTS.get(experiment.ship_on, ()):
        lifecycle.ship(experiment, verdict.variant, actor=AUTOMATION)


def _start(experiment: Experiment) -> None:
    try:
        lifecycle.start(experiment, actor=AUTOMATION)
    except Problem as problem:
        editing.edit(experiment, {"starts_at": None}, actor=AUTOMATION)
        Notice.objects.get_or_create(
            experiment=experiment,
            kind="health",
            key=f"not_started:{experiment.starts_at}",
            defaults={"text": f"The experiment could not start on schedule. {problem}"},
        )


def _end(experiment: Experiment) -> None:
    leader = None
    # Somebody paused it for a reason, so it must not go out to everybody unattended.
    if experiment.at_end == "ship_leader" and experiment.status == Status.RUNNING:
        results = analyse(experiment).document
        leader = results.leader if results.verdict.status != "unhealthy" else None
    if leader:
        lifecycle.ship(experiment, leader.key, actor=AUTOMATION)
    else:
        lifecycle.stop(experiment, actor=AUTOMATION)
