"""Keep text from running as a formula when a spreadsheet opens a CSV file, reversibly."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that looks escaped already is escaped again, so that no two texts come out alike.
_FORMULA = r"'*[=+\-@\t\r\n]"


def escape_formulas(texts: pa.Array) -> pa.Array:
    return _replace(texts, f"^({_FORMULA})", r"'\1")


def unescape_formulas(texts: pa.Array) -> pa.Array:
    return _replace(texts, f"^'({_FORMULA})", r"\1")


def _replace(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    # Matching is many times faster than replacing, and most columns have no match.
    if not pc.any(pc.match_substring_regex(texts, pattern)).as_py():
        return texts
    return pc.replace_substring_regex(texts, pattern, replacement, max_replacements=1)
