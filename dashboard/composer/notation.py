"""Values in a line of text: `DE, 18, true, "10115"`. What is written reads back the same."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

Scalar = bool | int | float | str

_ITEM = re.compile(r'"(?:[^"\\]|\\.)*"(?=\s*(?:,|$))|[^,\s][^,]*')


def read_value(typed: str) -> Scalar:
    """A number, `true` or `false` is itself. Anything else, or anything in quotes, is text."""
    with suppress(msgspec.DecodeError):
        value: Scalar = msgspec.json.decode(typed, type=Scalar)
        return value
    return typed.strip()


def read_text(typed: str) -> str:
    value = read_value(typed)
    return value if isinstance(value, str) else typed.strip()


def items(typed: str) -> list[str]:
    """The parts between commas, each still to be read."""
    return _ITEM.findall(typed)


def pairs(typed: str) -> Iterator[tuple[str, str]]:
    """Lines of `left = right`, each side still to be read."""
    for number, line in enumerate(typed.split("\n"), 1):
        found = re.fullmatch(r'("(?:[^"\\]|\\.)*"\s*|[^=]+)=(.+)', line.strip())
        if found:
            yield found[1], found[2]
        elif line.strip():
            raise ValueError(f"Line {number} needs an = with something on each side.")


def write_value(value: Scalar) -> str:
    is_plain = isinstance(value, str) and read_value(value) == value
    return write_text(str(value)) if is_plain else quoted(value)


def write_text(text: str) -> str:
    is_plain = text and text.isprintable() and text == text.strip() and not set(text) & set(',="')
    return text if is_plain else quoted(text)


def write_list(texts: Iterable[str]) -> str:
    return ", ".join(texts)


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
