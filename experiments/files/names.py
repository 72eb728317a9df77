"""Work out what each column holds from its name."""

import re
import unicodedata
from collections.abc import Sequence

from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.options import NO_COLUMN, Options

# For each role, patterns for a whole name without its spaces and punctuation, surest first.
_PEOPLE = "unit|user|visitor|participant|customer|recipient|subscriber|session"
_PATTERNS = {
    "variant": (
        "variant",
        "(experiment|test|ab)?(variante?|variation|arm|group|gruppe|treatment|version|bucket|"
        "condition)(name|key|id|label)?",
    ),
    "units": (
        f"(total|unique|numberof|num|n)?({_PEOPLE}|impression|exposure|view|visit|trial)s(count)?"
        f"|({_PEOPLE})count|n|samplesize|besucher|nutzer|visiteurs|visitantes",
    ),
    "conversions": (
        "conversions|converted",
        "(total|unique|numberof|num|n|is|has)?(conversions?|converted|success(es)?|signups?|"
        "signedup|clicks?|clicked|purchase[sd]?|orders?|outcome|goals?|registrations?|"
        "konversionen)(count|users|visitors)?",
    ),
    "unit": ("unit", f"({_PEOPLE})(id)?|(client|anonymous|distinct|account|device|u)id"),
    "date": (
        "exposuredate",
        "exposedat|exposuretime|occurredat",
        "(event|visit|assignment)?(date|day|datetime|time|timestamp)(utc)?|datum|assignedat",
    ),
    "period": ("period", "week|month"),
    "value": ("value", "(order|total)?(value|revenue|amount)"),
    "closed": ("windowclosed",),
    "event": ("event", "event(name|type)|action"),
    "id": ("id|eventid", "(order|transaction|message)id"),
}
_QUESTIONS = {
    "variant": "Which column names the variant?",
    "units": "Which column holds the number of units (visitors)?",
    "conversions": "Which column is the outcome?",
    "unit": "Which column identifies the unit (the visitor)?",
    "date": "Which column holds the date?",
    "period": "Which column names the period?",
    "value": "Which column holds the value?",
    "closed": "Which column says that a unit's window has closed?",
    "event": "Which column names the event?",
    "id": "Which column holds the event's own id?",
}


def simplify(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_known(name: str) -> bool:
    simple = simplify(name)
    return any(re.fullmatch(p, simple) for patterns in _PATTERNS.values() for p in patterns)


def suggest(role: str, names: Sequence[str]) -> list[str]:
    """The names that fit the role best. More than one means that somebody has to choose."""
    for pattern in _PATTERNS[role]:
        if found := [name for name in names if re.fullmatch(pattern, simplify(name))]:
            return found
    return []


def ask(role: str, names: Sequence[str]) -> FileError:
    if not names:
        return FileError(f"{_QUESTIONS[role]} The table has none left for it: one is missing.")
    return AmbiguousFileError(_QUESTIONS[role], role, names)


def given_columns(names: Sequence[str], roles: Sequence[str], options: Options) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for role in roles:
        if (wanted := getattr(options, role)) not in ("", NO_COLUMN):
            name = _find(wanted, names)
            if name in chosen.values():
                raise FileError(f"Column {name!r} is chosen twice, and can hold only one thing.")
            chosen[role] = name
    return chosen


def choose_columns(
    names: Sequence[str], roles: Sequence[str], options: Options, chosen: dict[str, str]
) -> dict[str, str]:
    """Adds to `chosen`, by its name, a column for each role that the options leave open."""
    chosen = dict(chosen)
    for role in roles:
        if role not in chosen and not getattr(options, role):
            found = suggest(role, unused(names, chosen))
            if len(found) > 1:
                raise ask(role, found)
            if found:
                chosen[role] = found[0]
    return chosen


def require(roles: Sequence[str], names: Sequence[str], chosen: dict[str, str]) -> None:
    for role in roles:
        if role not in chosen:
            raise ask(role, unused(names, chosen))


def describe(chosen: dict[str, str]) -> str:
    return "Columns: " + ", ".join(f"{role} is {name!r}" for role, name in chosen.items()) + "."


def unused(names: Sequence[str], chosen: dict[str, str]) -> list[str]:
    return [name for name in names if name not in chosen.values()]


def _find(wanted: str, names: Sequence[str]) -> str:
    if wanted in names:
        return wanted
    alike = [name for name in names if simplify(name) == simplify(wanted)]
    if len(alike) != 1:
        raise FileError(f"There is no column {wanted!r}. The columns are: {', '.join(names)}.")
    return alike[0]
