"""The projects, keys and plans that this process serves, kept fresh from the change log."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import Max, QuerySet

from experiments import changes, clock
from experiments.fastpath.plans import Plan
from experiments.locks import reading
from experiments.models import ApiKey, Change, Experiment, Project, Scope
from experiments.problems import NotFound

_MOST_CHANGES = 20_000


@dataclass(slots=True)
class ProjectView:
    id: int
    origins: frozenset[str] = frozenset()
    plans: dict[str, Plan] = field(default_factory=dict)
    holdout: Plan | None = None
    """The one that is running."""

    def rivals(self, plan: Plan) -> set[int]:
        """The other live experiments in a plan's layer."""
        others = (each for each in list(self.plans.values()) if each.id != plan.id)
        return {each.id for each in others if each.is_live and each.layer_id == plan.layer_id}


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: int
    scope: str
    is_browser: bool
    project: ProjectView

    def plan(self, key: str) -> Plan:
        plan = self.project.plans.get(key)
        if plan is None or (self.is_browser and not plan.browser):
            cure = ' that is marked "browser": true' if self.is_browser else ""
            raise NotFound(f"this project has no experiment {key!r}{cure}", field="experiment")
        return plan


@dataclass(frozen=True)
class Update:
    last_change: int
    read_at: int
    is_whole: bool
    origins: dict[int, list[str]]
    """Of each project that was read again, with all its keys."""
    keys: list[ApiKey]
    plans: list[Plan]
    gone: set[int]
    units: list[tuple[int, str]]


def load_plans(experiments: QuerySet[Experiment]) -> list[Plan]:
    loaded = experiments.select_related("period", "layer").prefetch_related("variants")
    return [Plan(experiment) for experiment in loaded]


class Snapshot:
    def __init__(self) -> None:
        self.projects: dict[int, ProjectView] = {}
        self.callers: dict[str, Caller] = {}
        """By the digest of the key."""
        self.origins: frozenset[str] = frozenset()
        self.read_at = 0
        self._last_change = 0
        self._plans: dict[int, Plan] = {}

    def read_update(self) -> Update:
        """Runs on a thread of its own, and changes nothing."""
        now = clock.now()
        entries = list(
            Change.objects.filter(id__gt=self._last_change)
            .order_by("id")
            .values_list("id", "project_id", "experiment_id", "units")[:_MOST_CHANGES]
        )
        if now - self.read_at > changes.KEPT_FOR / 2 or len(entries) == _MOST_CHANGES:
            return self._read_all(now)
        projects = {
            project for _, project, experiment, units in entries if not experiment and not units
        }
        experiments = {experiment for _, _, experiment, _ in entries if experiment}
        units = [(project, unit) for _, project, _, units in entries for unit in units]
        origins: dict[int, list[str]] = {}
        keys: list[ApiKey] = []
        plans: list[Plan] = []
        if projects or experiments:
            with reading():
                origins, keys = _read_projects(Project.objects.filter(id__in=projects))
                plans = load_plans(Experiment.objects.filter(id__in=experiments))
        gone = experiments - {plan.id for plan in plans}
        last = entries[-1][0] if entries else self._last_change
        return Update(last, now, False, origins, keys, plans, gone, units)

    def apply(self, update: Update) -> None:
        if update.is_whole:
            self.projects, self.callers, self._plans = {}, {}, {}
        for project_id, origins in update.origins.items():
            self._project(project_id).origins = frozenset(origins)
        if update.origins:
            self._replace_keys(update.origins, update.keys)
            self.origins = frozenset().union(*(each.origins for each in self.projects.values()))
        for experiment_id in update.gone.union(plan.id for plan in update.plans):
            self._remove(experiment_id)
        for plan in update.plans:
            self._place(plan)
        self._last_change, self.read_at = update.last_change, update.read_at

    def _read_all(self, now: int) -> Update:
        with reading():
            last = Change.objects.aggregate(last=Max("id"))["last"] or 0
            origins, keys = _read_projects(Project.objects.all())
            plans = load_plans(Experiment.objects.all())
        return Update(last, now, True, origins, keys, plans, set(), [])

    def _project(self, project_id: int) -> ProjectView:
        return self.projects.setdefault(project_id, ProjectView(project_id))

    def _replace_keys(self, project_ids: Iterable[int], keys: list[ApiKey]) -> None:
        self.callers = {
            digest: caller
            for digest, caller in self.callers.items()
            if caller.project.id not in project_ids
        } | {
            key.digest: Caller(
                key.id, key.scope, key.scope == Scope.BROWSER, self._project(key.project_id)
            )
            for key in keys
        }

    def _remove(self, experiment_id: int) -> None:
        if plan := self._plans.pop(experiment_id, None):
            project = self._project(plan.project_id)
            if project.holdout is plan:
                project.holdout = None
            elif project.plans.get(plan.key) is plan:
                del project.plans[plan.key]

    def _place(self, plan: Plan) -> None:
        project, self._plans[plan.id] = self._project(plan.project_id), plan
        if not plan.is_holdout:
            project.plans[plan.key] = plan
        elif plan.is_running:
            project.holdout = plan


def _read_projects(projects: QuerySet[Project]) -> tuple[dict[int, list[str]], list[ApiKey]]:
    origins = dict(projects.values_list("id", "origins"))
    return origins, list(ApiKey.objects.filter(project__in=list(origins), revoked_at=None))
