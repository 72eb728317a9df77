import re
from collections.abc import Mapping
from typing import Annotated, Any
from zoneinfo import available_timezones

from django.db import IntegrityError
from pydantic import AfterValidator, Field

from experiments import changes
from experiments.counting.erasure import Erased, erase_facts
from experiments.locks import writing
from experiments.models import Project
from experiments.problems import Conflict
from experiments.services.audit import audit, differences
from experiments.shapes import Label, Shape, Unit, parse

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?")


def _origin(text: str) -> str:
    """As a browser would send it."""
    origin = text.strip().lower().rstrip("/")
    if not _ORIGIN.fullmatch(origin):
        raise ValueError("must look like https://shop.example.com, with no path")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _zone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise ValueError("must be a zone's name, such as Europe/Berlin")
    return name


class ProjectSettings(Shape):
    name: Label = ""
    time_zone: Annotated[str, AfterValidator(_zone)] = "UTC"
    origins: list[Annotated[str, Field(max_length=300), AfterValidator(_origin)]] = Field(
        [], max_length=100, description="Sites that may use a browser key."
    )
    retention_days: int | None = Field(None, ge=1, le=36_500, description="Null keeps every fact.")


class NewProject(ProjectSettings):
    key: str = Field(max_length=64, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")


class Subject(Shape):
    unit: Unit


def create_project(key: str, *, actor: str, **settings: Any) -> Project:
    new = parse(NewProject, {"key": key, **settings})
    new.name = new.name or key
    try:
        with writing():
            project = Project.objects.create(**new.model_dump())
            audit(project, actor, "project_created", f"Created the project {project.name}.")
            changes.publish(project.id)
    except IntegrityError:
        raise Conflict(
            "another project has this key; choose a different one", field="key"
        ) from None
    return project


def edit_project(project: Project, edits: Mapping[str, Any], *, actor: str) -> Project:
    with writing():
        project = Project.objects.select_for_update(no_key=True).get(id=project.id)
        old = {name: getattr(project, name) for name in ProjectSettings.model_fields}
        new = parse(ProjectSettings, old | dict(edits)).model_dump()
        new["name"] = new["name"] or project.key
        if changed := differences(old, new):
            Project.objects.filter(id=project.id).update(**new)
            if "time_zone" in changed:
                project.experiments.filter(thinned_until__gt=0, sealed=False).update(
                    needs_recount=True
                )
            audit(project, actor, "project_edited", f"Changed {', '.join(changed)}.", changed)
            changes.publish(project.id)
    project.refresh_from_db()
    return project


def erase(project: Project, unit: str, *, actor: str) -> Erased:
    """Removes all that is stored about one person, under every id linked to `unit`."""
    erased = erase_facts(project.id, parse(Subject, {"unit": unit}).unit)
    summary = f"Erased a person: {erased.assignments} assignments and {erased.events} events."
    with writing():
        audit(project, actor, "erased", summary)
    return erased
