"""Drafts identity links: the earliest wins, and they never chain."""

from collections import defaultdict
from collections.abc import Sequence

from experiments.facts.draft import Draft
from experiments.locks import hold_until_commit
from experiments.people import linked_people
from experiments.rows import LinkRow


def draft_links(links: Sequence[LinkRow], draft: Draft) -> list[bool]:
    """Call in a transaction. Returns whether each link holds, be it new or old."""
    if not links:
        return []
    hold_until_commit("links")
    named = defaultdict(set)
    for link in links:
        named[link.project_id].update((link.unit, link.anonymous))
    owners: dict[tuple[int, str], str] = {}
    ids: dict[tuple[int, str], list[str]] = {}
    for project_id, units in named.items():
        for unit, person in linked_people(project_id, units).items():
            owners[project_id, unit] = person.unit
            ids[project_id, person.unit] = ids.get((project_id, person.unit)) or person.ids

    holds = []
    for link in links:
        user, anonymous = (link.project_id, link.unit), (link.project_id, link.anonymous)
        if anonymous not in owners and owners.get(user, link.unit) == link.unit:
            owners[anonymous] = owners[user] = link.unit
            draft.links.append(link)
            draft.relinked[link.project_id].update(ids.get(user, ()), (link.unit, link.anonymous))
        holds.append(owners.get(anonymous) == link.unit)
    return holds
