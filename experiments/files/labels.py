"""Variant names, unit ids, and the rows that only sum up the others."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from experiments.files import limits
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.table import Column, Integers, Mask, to_numpy

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?totals?( \(.*\))?|sum|overall|average|all variants|"
    r"gesamt(summe|ergebnis)?|summe|totale|totaal|total général"
)
_ALL = re.compile(r"\(?all( \w+)?\)?")
_SUBTOTAL = re.compile(r"(.+) (total|ergebnis)|total (.+)")
# Surest first.
_CONTROLS = ("control", "original", "baseline", "kontrolle", "a", "0")


def read_ids(column: Column, *, exact: bool = False) -> pa.Array:
    """Ids stay text, so 007 is not 7. `exact` keeps even the spaces around them."""
    if exact and pa.types.is_string(column.cells.type):
        return column.cells
    rounded = to_numpy(pc.match_substring_regex(column.text, r"^\d[.,]\d+[eE]\+\d+$"))
    column.refuse(rounded, "is an id that was rounded like a number. Save the column as text")
    return column.text


def find_totals(column: Column, *, or_all: bool = False) -> Mask:
    """Such as "Total", or "B Total" beside "B". "All" may be a variant, so it takes `or_all`."""
    texts, rows = column.distinct()
    folded = [fold(text) for text in texts]
    known = set(folded)

    def is_total(text: str) -> bool:
        if (subtotal := _SUBTOTAL.fullmatch(text)) and (subtotal[1] or subtotal[3]) in known:
            return True
        return bool(_TOTAL.fullmatch(text) or (or_all and _ALL.fullmatch(text)))

    return np.array([is_total(text) for text in folded], np.bool_)[rows]


def read_variants(
    column: Column, control: str, notes: list[str], *, exact: bool
) -> tuple[list[str], Integers]:
    """The variants with the control first, and each row's index among them.

    Spellings that differ only in case or spacing are one variant, unless `exact`.
    """
    texts, rows = column.distinct()
    limits.check_count(len(texts), 10 * limits.MAX_VARIANTS, f"variants in {column.name!r}")
    first_spelling: dict[str, str] = {}
    merged = []
    for text in map(_tidy, texts):
        name = first_spelling.setdefault(text if exact else fold(text), text)
        merged.append(name)
        if name != text:
            notes.append(f"Counted {text!r} as {name!r}.")

    variants = list(first_spelling.values())
    limits.check_count(len(variants), limits.MAX_VARIANTS, f"variants in {column.name!r}")
    if len(variants) < 2:
        raise FileError(f"Column {column.name!r} names one variant, and a comparison needs two.")
    wanted = [fold(control)] if control else _CONTROLS
    named = [name for name in variants if name == control] or [
        name for usual in wanted for name in variants if fold(name) == usual
    ]
    if named:
        variants.insert(0, variants.pop(variants.index(named[0])))
    elif control:
        raise AmbiguousFileError(f"{control!r} is not a variant. Which is?", "control", variants)
    if not control and fold(variants[0]) != "control":
        why = "going by its name" if named else "the first variant in the file"
        notes.append(f"The control is {variants[0]!r}, {why}.")
    return variants, np.array([variants.index(name) for name in merged], np.int64)[rows]


def _tidy(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", unicodedata.normalize("NFC", text)).split())


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".:")
