"""Which shape a table of results has, and which column holds what."""

from experiments.files import limits, names
from experiments.files.dates import looks_dated
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.options import NO_COLUMN, Options
from experiments.files.table import HEAD_ROWS, Table

ROLES = ("variant", "units", "unit", "conversions", "value", "date", "period", "closed")


def find_layout(table: Table, options: Options) -> dict[str, str]:
    """The column for each role that has one. With no `units`, a row is one unit."""
    columns = names.given_columns(table.names, ROLES, options)

    def choose(*roles: str) -> None:
        columns.update(names.choose_columns(table.names, roles, options, columns))

    choose("variant", "conversions", "date")
    if "date" not in columns or "period" in map(names.simplify, table.names):
        choose("period")
    if "unit" not in columns:
        choose("units")
    wants_values = options.kind in ("value", "count")
    if "units" in columns:
        _check_sums(table, columns, options, wants_values=wants_values)
    else:
        choose("unit", "closed")
        if wants_values or not (options.kind or "conversions" in columns):
            choose("value")
    by_value = wants_values or ("value" in columns and not options.kind)
    names.require(["variant", "value" if by_value else "conversions"], table.names, columns)

    head, spare = table.head(HEAD_ROWS), names.unused(table.names, columns)
    if "units" not in columns and not (options.units or options.unit):
        # Counts under a name that is not known must not pass for a row per unit.
        counted = "conversions" in columns and head[columns["conversions"]].is_counted()
        if counted and (spare or "unit" in columns):
            others = {role: name for role, name in columns.items() if role != "unit"}
            raise names.ask("units", [*names.unused(table.names, others), NO_COLUMN])
        is_short = len(table) <= limits.MAX_VARIANTS and head[columns["variant"]].is_unique()
        if is_short and "unit" not in columns:
            raise names.ask("units", spare)
    is_undated = not (columns.keys() & {"date", "period"} or options.date)
    if is_undated and (dated := [name for name in spare if looks_dated(head[name])]):
        raise names.ask("date", [*dated, NO_COLUMN])
    return columns


def _check_sums(
    table: Table, columns: dict[str, str], options: Options, *, wants_values: bool
) -> None:
    # A table of units may well count each one's sessions or views.
    ids = names.suggest("unit", names.unused(table.names, columns))
    if ids and not (options.units or options.unit):
        question = (
            f"Does {columns['units']!r} hold the number of units, "
            f"or is there no such column because each row is one {ids[0]!r}?"
        )
        raise AmbiguousFileError(question, "units", [NO_COLUMN, columns["units"]])
    if wants_values or columns.keys() & {"unit", "value", "closed"}:
        raise FileError(
            f"A value or a unit id needs a row per unit, but {columns['units']!r} counts units. "
            f"If it does not, pass --units {NO_COLUMN}."
        )
