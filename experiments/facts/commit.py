"""Stores assignments, events and links together, in one transaction."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from experiments import clock
from experiments.facts.assignments import Answer, Claim, draft_assignments
from experiments.facts.draft import Draft, Raced
from experiments.facts.events import EventNames, Fate, draft_events
from experiments.facts.links import draft_links
from experiments.locks import writing
from experiments.people import Person
from experiments.rows import EventRow, LinkRow


class Committed(NamedTuple):
    claims: list[Answer]
    events: list[Fate]
    links: list[Person | None]


class FactStore:
    def __init__(self) -> None:
        self._event_names = EventNames()

    def commit(
        self,
        claims: Sequence[Claim] = (),
        events: Sequence[EventRow] = (),
        links: Sequence[LinkRow] = (),
        *,
        now: int | None = None,
        before_commit: Callable[[], None] = lambda: None,
    ) -> Committed:
        """When this returns, the facts are on disk.

        A lost race rolls back and starts over, and then finds the winner's row. Each round finds
        at least one more, so the loop ends.
        """
        while True:
            draft = Draft()
            answers = draft_assignments(claims, now or clock.now(), draft)
            fates = draft_events(events, self._event_names, draft)
            if not draft and not links:
                return Committed(answers, fates, [])
            with suppress(Raced):
                with writing():
                    linked = draft_links(links, draft)
                    draft.write()
                    before_commit()
                return Committed(answers, fates, linked)
