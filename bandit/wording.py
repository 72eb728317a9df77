"""The verdict in plain words."""

import unicodedata
from collections.abc import Sequence

from bandit.analysis import Analysis
from bandit.arrays import require_shape

OBSTACLES = {
    "units": "Too early to say: not every variant has enough units whose window has closed.",
    "conversions": "Too early to say: too few units with a closed window have reached {goal}.",
    "no_values": "There is nothing to compare: no {goal} event has a value. Send one with each.",
    "min_days": "Too early to say: the experiment has not run for its minimum number of days.",
    "not_compared": "Some variants never ran at the same time, so they cannot be ranked.",
    "no_rival": "{leader} is the only variant still in the running.",
    "late_conversions": (
        "{leader} is ahead, but that may only be a matter of when {goal} happens and not how "
        "often. Use a longer window to tell."
    ),
    "sample_ratio": (
        "These results cannot be trusted: units are not split between the variants as the "
        "weights say. Check how they are assigned and recorded."
    ),
    "no_events": "These results cannot be trusted: {goal} events have stopped arriving.",
}


def quoted(name: str) -> str:
    """A name inside a sentence. Right-to-left text is fenced in, or it could reorder the rest."""
    if any(unicodedata.bidirectional(character).startswith(("R", "AL")) for character in name):
        name = f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"
    return f"“{name}”"


def summarize(analysis: Analysis, names: Sequence[str], goal: str) -> str:
    """Say what to do, given each variant's name and the goal's, such as "purchase"."""
    require_shape("names", (len(names),), analysis.mean.shape)
    names = [quoted(name) for name in names]
    sentences = [_claim(analysis, names, goal)]
    if harmed := [name for name, flag in zip(names, analysis.harmed, strict=True) if flag]:
        sentences.append(f"Ruled out for harming a guardrail: {', '.join(harmed)}.")
    return " ".join(sentences)


def _claim(analysis: Analysis, names: Sequence[str], goal: str) -> str:
    verdict, evidence = analysis.verdict, analysis.verdict.evidence
    assert evidence is not None
    leader = names[evidence.leader]
    if verdict.reason:
        return OBSTACLES[verdict.reason].format(leader=leader, goal=goal)
    if verdict.status == "leading":
        return f"{leader} is ahead on {goal}, but that could still be chance."
    if verdict.status == "no_difference":
        return (
            f"No variant differs from {leader} by more than "
            f"{percent(evidence.difference or 0)} on {goal}. Choose on other grounds."
        )
    lift = analysis.lift[evidence.leader]
    change = "" if lift is None else f"{percent(lift.shrunken, signed=True)} against {names[0]}"
    if verdict.status == "winner":
        expect = change and f" Expect about {change}."
        return f"{leader} is the winner: it is proven better on {goal} than every rival.{expect}"
    risk = "under 0.01%" if evidence.risk < 1e-4 else f"about {percent(evidence.risk)}"
    guess = change and f" (best guess: {change})"
    return (
        f"{leader} is safe to ship: the expected cost of choosing it now is {risk} on {goal}. "
        f"It is not proven better, and may be no different{guess}."
    )


def percent(share: float, *, signed: bool = False) -> str:
    """With about two significant digits."""
    size = abs(share)
    digits = 0 if size >= 0.095 else 1 if size >= 0.0095 else 2
    return f"{share:{'+' if signed else ''}.{digits}%}"
