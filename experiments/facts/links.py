"""Drafts identity links: the earliest wins, and they never chain."""

from collections import defaultdict
from collections.abc import Sequence

from experiments.facts.draft import Draft
from experiments.locks import hold_until_commit
from experiments.people import Person, linked_people
from experiments.rows import LinkRow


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
    for link in links:
        people = known[link.project_id]
        person = people.get(link.unit) or Person(link.unit)
        if link.anonymous not in people and person.unit == link.unit:
            person.links = [*person.links, link]
            people[link.unit] = people[link.anonymous] = person
            draft.links.append(link)
            draft.relinked[link.project_id].update(person.ids)
        holds = people.get(link.anonymous) is person and person.unit == link.unit
        linked.append(person if holds else None)
    return linked
