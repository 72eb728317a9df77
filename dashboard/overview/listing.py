"""Finds, ranks and pages a project's experiments, in the same few queries however many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import QueryDict

from dashboard.results.advice import DECISIVE, Label, verdict_label
from experiments.models import Experiment, Project

Status = Experiment.Status

PAGE_SIZE = 30
NEEDS_YOU = "Needs you"
_GROUPS = (NEEDS_YOU, "Running", "Paused", "Drafts", "Ended")
_GROUP_OF = {"running": "Running", "paused": "Paused", "draft": "Drafts"}
_SEARCHED = ("name", "key", "owner", "hypothesis", "conclusion")
_RANKED = ("id", "status", "archived", "owner", "tags", "results__verdict", "results__alarms")


class Entry(NamedTuple):
    experiment: Experiment
    group: str

    @property
    def label(self) -> Label:
        ended = self.experiment.ended_at is not None
        return verdict_label(self.experiment.results.verdict, ended=ended)


@dataclass(frozen=True)
class Listing:
    page: Page[Any]
    entries: list[Entry]
    total: int
    """Before any filter."""
    owners: list[str]
    tags: list[str]


def current(project: Project, query: QueryDict) -> Listing:
    """What needs a person comes first. Archived ones show only when searched or asked for."""
    experiments = _of(project).order_by("-created_at", "-id")
    rows, status = _rows(experiments, query), query.get("status")
    found = _matching(rows, query)
    if status == "archived":
        found = [row for row in found if row["archived"]]
    else:
        found = [row for row in found if not row["archived"] or query.get("q")]
        found = [row for row in found if not status or row["status"] == status]
    found.sort(key=lambda row: (_GROUPS.index(_group(row)), not _is_alarming(row)))
    return _paged(experiments, rows, found, query)


def past(project: Project, query: QueryDict) -> Listing:
    experiments = _of(project).filter(ended_at__isnull=False).order_by("-ended_at", "-id")
    rows = _rows(experiments, query)
    return _paged(experiments.prefetch_related("decisions"), rows, _matching(rows, query), query)


def _of(project: Project) -> QuerySet[Experiment]:
    return project.experiments.filter(is_holdout=False)


def _rows(experiments: QuerySet[Experiment], query: QueryDict) -> list[dict[str, Any]]:
    return list(experiments.values(*{*_RANKED, *(_SEARCHED if query.get("q") else ())}))


def _matching(rows: list[dict[str, Any]], query: QueryDict) -> list[dict[str, Any]]:
    """Done here because SQLite can neither fold the case of other scripts nor look into lists."""
    words, owner, tag = query.get("q", "").casefold().split(), query.get("owner"), query.get("tag")

    def has_words(row: dict[str, Any]) -> bool:
        text = "\n".join([*(row[name] for name in _SEARCHED), *row["tags"]]).casefold()
        return all(word in text for word in words)

    return [
        row
        for row in rows
        if (not owner or row["owner"] == owner)
        and (not tag or tag in row["tags"])
        and (not words or has_words(row))
    ]


def _is_alarming(row: dict[str, Any]) -> bool:
    is_live = row["status"] in Experiment.LIVE
    return is_live and (row["results__alarms"] > 0 or row["results__verdict"] == "unhealthy")


def _group(row: dict[str, Any]) -> str:
    is_live = row["status"] in Experiment.LIVE
    if _is_alarming(row) or (is_live and row["results__verdict"] in DECISIVE):
        return NEEDS_YOU
    return _GROUP_OF.get(row["status"], "Ended")


def _paged(
    experiments: QuerySet[Experiment],
    rows: Sequence[dict[str, Any]],
    found: Sequence[dict[str, Any]],
    query: QueryDict,
) -> Listing:
    page = Paginator(found, PAGE_SIZE).get_page(query.get("page"))
    shown = experiments.select_related("results", "shipped_variant").defer(
        "pins", "audience", "results__document", "results__curves", "shipped_variant__payload"
    )
    by_id = shown.in_bulk([row["id"] for row in page])
    return Listing(
        page,
        [Entry(by_id[row["id"]], _group(row)) for row in page if row["id"] in by_id],
        total=len(rows),
        owners=sorted({row["owner"] for row in rows} - {""}, key=str.casefold),
        tags=sorted({tag for row in rows for tag in row["tags"]}, key=str.casefold),
    )
