"""Drafts identity links: the earliest wins, and they never chain."""

import re
from collections import defaultdict
from collections.abc import Sequence

from experiments.facts.draft import Draft
from experiments.locks import hold_until_commit
from experiments.models import Assignment, Event, Scope
from experiments.people import Person, linked_people
from experiments.rows import LinkRow

_UNGUESSABLE = re.compile(r"[^@]{20,}")


def draft_links(links: Sequence[LinkRow], draft: Draft) -> list[Person | None]:
    """Call in a transaction. Returns the person of each link that holds, be it new or old."""
    if not links:
        return []
    hold_until_commit("links")
    named: dict[int, set[str]] = defaultdict(set)
    for link in links:
        named[link.project_id].update((link.unit, link.anonymous))
    known = {project_id: linked_people(project_id, units) for project_id, units in named.items()}

    linked: list[Person | None] = []
    hijacks = _hijacks(links)
    for link in links:
        people = known[link.project_id]
        person = people.get(link.unit) or Person(link.unit)
        if link.anonymous not in people and person.unit == link.unit and link not in hijacks:
            person.links = [*person.links, link]
            people[link.unit] = people[link.anonymous] = person
            draft.links.append(link)
            draft.relinked[link.project_id].update(person.ids)
        holds = people.get(link.anonymous) is person and person.unit == link.unit
        linked.append(person if holds else None)
    return linked


def _hijacks(links: Sequence[LinkRow]) -> list[LinkRow]:
    """Browser links whose "anonymous" id is one that anybody could guess and a server has used.

    That is a user's id. Linking it would let a stranger merge real users into one.
    """
    suspects = [
        link
        for link in links
        if link.scope == Scope.BROWSER and not _UNGUESSABLE.fullmatch(link.anonymous)
    ]
    if not suspects:
        return []
    ids = {link.anonymous for link in suspects}
    events = Event.objects.filter(unit__in=ids).exclude(scope=Scope.BROWSER)
    assignments = Assignment.objects.filter(unit__in=ids, experiment__browser=False)
    assignments = assignments.filter(experiment__is_holdout=False)
    used = set(
        events.values_list("project", "unit").union(assignments.values_list("project", "unit"))
    )
    return [link for link in suspects if (link.project_id, link.anonymous) in used]
