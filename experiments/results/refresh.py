"""Stores an experiment's latest results, and publishes new weights."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from bandit import quoted
from experiments import changes, clock, storage
from experiments.locks import reading, writing
from experiments.models import Experiment, Notice, Posterior, Results
from experiments.periods import open_period
from experiments.results.analysis import Analysed, analyse
from experiments.results.document import ResultsDocument
from experiments.services.definitions import with_parts

_HISTORY_POINTS = 150
_ANNOUNCED_VERDICTS = ("safe_to_ship", "winner", "no_difference")


def refresh(experiment_id: int) -> tuple[Experiment, ResultsDocument] | None:
    """Returns nothing if the experiment changed meanwhile: that change refreshes it again."""
    with reading():
        experiments = with_parts(Experiment.objects.select_related("results"))
        experiment = experiments.filter(id=experiment_id).first()
        if experiment is None:
            return None
        analysed = analyse(experiment, steer=True)
    columns = _columns(analysed)
    with writing():
        unchanged = Experiment.objects.select_for_update(no_key=True).filter(
            id=experiment_id, version=experiment.version, period=experiment.period
        )
        if not unchanged.exists():
            return None
        if analysed.new_weights:
            open_period(experiment, analysed.new_weights)
        results = Results.objects.filter(experiment=experiment)
        same_inputs = results.filter(revision=experiment.results.revision)
        if not same_inputs.update(**columns, due_at=analysed.due_at):
            results.update(**columns, due_at=clock.now())
        _extend_history(experiment, analysed.document)
        _raise_notices(experiment, analysed.document)
        if analysed.new_weights:
            changes.publish(experiment.project_id, experiment_id=experiment.id)
    return experiment, analysed.document


def _columns(analysed: Analysed) -> dict[str, Any]:
    document, verdict, leader = (
        analysed.document,
        analysed.document.verdict,
        analysed.document.leader,
    )
    alarms = sum(finding.severity == "alarm" for finding in document.health)
    return {
        "document": document.model_dump_json(),
        "curves": storage.as_json(analysed.curves),
        "verdict": verdict.status,
        "verdict_variant": verdict.variant or "",
        "summary": verdict.summary,
        "leader": leader.name,
        "prob_best": leader.prob_best,
        "challenger_won": verdict.status == "winner" and not leader.control,
        "lifts": [[each.lift.estimate, each.lift.error] for each in document.variants if each.lift],
        "units": sum(variant.units for variant in document.variants),
        "alarms": alarms + sum(each.harmed and not each.retired for each in document.variants),
        "final": document.final,
        "updated_at": document.updated_at,
    }


def _extend_history(experiment: Experiment, document: ResultsDocument) -> None:
    """Keeps points about evenly spread over the experiment's life, however long that gets."""
    if experiment.started_at is None or experiment.results.final:
        return
    history = Posterior.objects.filter(experiment=experiment)
    points = list(history.values_list("id", "at"))
    gap = max((document.updated_at - experiment.started_at) / _HISTORY_POINTS, timedelta(seconds=1))
    if points and document.updated_at - points[-1][1] < gap:
        return
    variants = {v.key: [v.prob_best, v.weight, v.mean, v.units] for v in document.variants}
    history.create(experiment=experiment, at=document.updated_at, variants=variants)
    if len(points) > 2 * _HISTORY_POINTS:
        kept = {(at - experiment.started_at) // gap: point for point, at in points}.values()
        history.filter(id__in={point for point, _ in points}.difference(kept)).delete()


def _raise_notices(experiment: Experiment, document: ResultsDocument) -> None:
    if experiment.is_live:
        notices = [
            Notice(experiment=experiment, kind=kind, key=key, text=text)
            for kind, key, text in _news(document)
        ]
        Notice.objects.bulk_create(notices, ignore_conflicts=True)


def _news(document: ResultsDocument) -> Iterator[tuple[str, str, str]]:
    verdict = document.verdict
    if verdict.status in _ANNOUNCED_VERDICTS:
        yield "verdict", f"{verdict.status}:{verdict.variant or ''}", verdict.summary
    for guardrail in document.guardrails:
        for variant in guardrail.variants:
            if variant.harmed:
                text = f"{quoted(variant.name)} is proven to harm the guardrail {guardrail.event}."
                yield "guardrail", f"{guardrail.id}:{variant.key}", text
    for finding in document.health:
        if finding.severity == "alarm":
            yield "health", finding.code, finding.summary
