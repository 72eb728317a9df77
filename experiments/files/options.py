from dataclasses import dataclass

# As a column option: the file has no such column, whatever its names suggest.
NO_COLUMN = "none"
DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a person knows about a file. An empty field is worked out, or asked for."""

    # Columns, by name.
    variant: str = ""
    units: str = ""
    conversions: str = ""
    unit: str = ""
    date: str = ""
    period: str = ""
    value: str = ""
    closed: str = ""
    event: str = ""
    id: str = ""

    kind: str = ""
    control: str = ""
    experiment: str = ""
    metric: str = ""
    decimal: str = ""
    date_order: str = ""
    timezone: str = "UTC"
    encoding: str = ""
    sheet: str = ""
