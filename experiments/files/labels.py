"""Variant names, unit ids, and the rows that only sum up the others."""

import re
import unicodedata

import numpy as np
import pyarrow as pa

from experiments.files import limits
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.table import Column, Integers, Mask

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?totals?|sum|overall|all variants|gesamt(summe|ergebnis)?|summe|totale|"
    r"totaal|total général"
)


def read_ids(column: Column, *, exact: bool = False) -> pa.Array:
    """Ids stay text, so 007 is not 7. `exact` keeps even the spaces around them."""
    is_text = pa.types.is_string(column.cells.type)
    return column.cells if exact and is_text else column.text


def find_totals(column: Column) -> Mask:
    texts, rows = column.distinct()
    return np.array([bool(_TOTAL.fullmatch(_fold(text))) for text in texts], np.bool_)[rows]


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
        name = first_spelling.setdefault(text if exact else _fold(text), text)
        merged.append(name)
        if name != text:
            notes.append(f"Counted {text!r} as {name!r}.")

    variants = list(first_spelling.values())
    limits.check_count(len(variants), limits.MAX_VARIANTS, f"variants in {column.name!r}")
    if len(variants) < 2:
        raise FileError(f"Column {column.name!r} names one variant, and a comparison needs two.")
    named = [name for name in variants if name == control] or [
        name for name in variants if _fold(name) == _fold(control or "control")
    ]
    if named:
        variants.insert(0, variants.pop(variants.index(named[0])))
    elif control:
        raise AmbiguousFileError(f"{control!r} is not a variant. Which is?", "control", variants)
    else:
        notes.append(f"The control is {variants[0]!r}, the first variant in the file.")
    return variants, np.array([variants.index(name) for name in merged], np.int64)[rows]


def _tidy(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", unicodedata.normalize("NFC", text)).split())


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".:")
