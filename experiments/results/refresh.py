"""Stores experiments' latest results, and publishes new weights."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from bandit import quoted
from experiments import changes, clock, storage
from experiments.locks import reading, writing
from experiments.models import Experiment, Notice, Results
from experiments.periods import open_period
from experiments.results.analysis import Analysed, analyse
from experiments.results.backdrop import Backdrop
from experiments.results.document import ResultsDocument
from experiments.results.history import Histories
from experiments.services.definitions import with_parts

_BATCH = 25

_ANNOUNCED_VERDICTS = ("safe_to_ship", "winner", "no_difference")


def batches(experiment_ids: Iterable[int]) -> list[list[int]]:
    ids = list(experiment_ids)
    return [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]


def refresh(experiment_ids: Collection[int]) -> list[tuple[Experiment, ResultsDocument]]:
    """Leaves out an experiment that changed meanwhile: that change refreshes it again.

    They share their queries and their commit, so pass many in `batches`.
    """
    with reading():
        chosen = Experiment.objects.filter(id__in=experiment_ids).select_related("results")
        experiments = list(with_parts(chosen))
        backdrop = Backdrop(experiments)
        analyses = {each: analyse(each, backdrop, steer=True) for each in experiments}
        histories = Histories(experiment_ids)
    columns = {experiment: _columns(analysed) for experiment, analysed in analyses.items()}
    with writing():
        revisions = _lock_unchanged(experiments)
        kept = {each: analyses[each] for each in experiments if each.id in revisions}
        for experiment, analysed in kept.items():
            if analysed.new_weights:
                open_period(experiment, analysed.new_weights)
            same_inputs = revisions[experiment.id] == experiment.results.revision
            due_at = analysed.due_at if same_inputs else clock.now()
            Results.objects.filter(pk=experiment.id).update(**columns[experiment], due_at=due_at)
        refreshed = [(experiment, analysed.document) for experiment, analysed in kept.items()]
        histories.extend(refreshed)
        _raise_notices(refreshed)
        for experiment, analysed in kept.items():
            if analysed.new_weights:
                changes.publish(experiment.project_id, experiment_id=experiment.id)
    return refreshed


def _lock_unchanged(experiments: Sequence[Experiment]) -> dict[int, int]:
    """The id of each experiment that is still as it was read, to the revision of its inputs."""
    # Holding some rows while waiting for others could deadlock. What is skipped stays due.
    lock: dict[str, Any] = {"no_key": True, "skip_locked": len(experiments) > 1}
    read = {(each.id, each.version, each.period_id) for each in experiments}
    rows = Experiment.objects.select_for_update(**lock).filter(id__in=[each[0] for each in read])
    unchanged = [row[0] for row in rows.values_list("id", "version", "period") if row in read]
    results = Results.objects.select_for_update(**lock).filter(pk__in=unchanged)
    return dict(results.values_list("pk", "revision"))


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


def _raise_notices(refreshed: Sequence[tuple[Experiment, ResultsDocument]]) -> None:
    notices = [
        Notice(experiment=experiment, kind=kind, key=key, text=text)
        for experiment, document in refreshed
        if experiment.is_live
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
