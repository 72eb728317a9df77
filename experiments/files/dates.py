"""Dates and times, as people write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from experiments.clock import DAY
from experiments.files import limits
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.options import DATE_ORDERS, Options
from experiments.files.table import Column, Integers, Mask, to_numpy

_FIRST, _LAST = np.array(["1990-01-01", "2200-01-01"], "datetime64[us]").astype(np.int64)
_UTC = pa.timestamp("us", "UTC")
# A time is read in two halves, either side of its first colon, since few rows differ in each.
_DAY_AND_HOUR = r"(?i)^(?P<day>[^:\n]*?)(?:(?:T|,? +(?:at )?)(?P<hour>\d\d?:))?$"
_AFTER_THE_HOUR = (
    r"(?i)^(?:(?P<minutes>\d\d(?::\d\d)?)(?P<fraction>[.,]\d+)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?:)?$"
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p")
_THREE_NUMBERS = re.compile(r"(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_UNIX_SCALES = {10: 1_000_000, 13: 1_000, 16: 1}
_EXCEL_DAY_ZERO = date(1899, 12, 30)


@dataclass(frozen=True)
class Times:
    """Microseconds since 1970, in UTC and on the clock of the chosen time zone."""

    utc: Integers
    local: Integers
    zoned: Mask
    """Whether the file gave the zone."""

    @property
    def days(self) -> Integers:
        return self.local // DAY


def looks_dated(column: Column) -> bool:
    if pa.types.is_nested(column.cells.type) or pa.types.is_binary(column.cells.type):
        return False
    texts = [text for text in column.distinct()[0] if text]
    return 2 * sum(bool(_THREE_NUMBERS.match(text)) for text in texts) > len(texts)


def find_dates(column: Column) -> Mask:
    texts, rows = column.distinct()
    return np.array([bool(_THREE_NUMBERS.match(text)) for text in texts], np.bool_)[rows]


def read_times(column: Column, options: Options, notes: list[str]) -> Times:
    """A time without a zone is taken to be in `options.timezone`."""
    try:
        zone = ZoneInfo(options.timezone).key
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise FileError(f"{options.timezone!r} is not a time zone like Europe/Berlin.") from error

    stamps = _read_standard(column)
    if stamps is None:
        clock, offsets = _read_spelled(column, options.date_order, notes)
    else:
        clock = stamps.cast(pa.int64()).to_numpy()
        offsets = np.full(len(clock), 0.0 if stamps.type.tz else np.nan)
    column.refuse((clock < _FIRST) | (clock >= _LAST), "is not a date from 1990 to 2199")

    utc = clock - np.nan_to_num(offsets).astype(np.int64)
    unzoned = np.isnan(offsets)
    if zone == "UTC":
        return Times(utc, utc, ~unzoned)
    utc[unzoned] = to_utc(clock[unzoned], zone)
    local = pc.local_timestamp(pa.array(utc, pa.timestamp("us", zone)))
    return Times(utc, local.cast(pa.int64()).to_numpy(), ~unzoned)


def to_utc(local: Integers, zone: str) -> Integers:
    stamps = pa.array(local, pa.timestamp("us"))
    zoned = pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="latest")
    return np.asarray(zoned.cast(pa.int64()).to_numpy())


def _read_standard(column: Column) -> pa.Array | None:
    """The column if it is typed, ISO 8601 or a count of days or seconds throughout."""
    if pa.types.is_timestamp(column.cells.type):
        return column.cells.cast(pa.timestamp("us", column.cells.type.tz), safe=False)
    digits = len(column.text[0].as_py())
    if digits in _UNIX_SCALES and column.matches(rf"^\d{{{digits}}}$"):
        return pc.multiply(column.text.cast(pa.int64()), _UNIX_SCALES[digits]).cast(_UTC)
    if column.matches(r"^\d{10}(\.\d+)?$"):
        micros = pc.round(pc.multiply(column.text.cast(pa.float64()), 1e6))
        return micros.cast(pa.int64()).cast(_UTC)
    if column.matches(r"^\d{5}([.,]\d+)?$"):
        # A spreadsheet counts days, and writes the time of day as a fraction.
        days = pc.replace_substring(column.text, ",", ".").cast(pa.float64()).to_numpy()
        seconds = np.round(days * 86_400).astype("timedelta64[s]")
        return pa.array(np.datetime64(_EXCEL_DAY_ZERO, "us") + seconds)
    for kind in (_UTC, pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            column.text[:1].cast(kind)  # Failing on every row is slow.
            return column.text.cast(kind)
    return None


def _read_spelled(column: Column, order: str, notes: list[str]) -> tuple[Integers, np.ndarray]:
    """Each row's clock reading, and its offset from UTC or NaN."""
    parts = _split(column)

    def part(name: str) -> Column:
        return Column(column.name, parts[name], column.lines)

    days = _read_days(column, part("day"), order, notes)
    clocks = pc.binary_join_element_wise(parts["hour"], parts["minutes"], parts["half"], "")
    clocks = pc.if_else(pc.equal(clocks, ""), "0:00", clocks).dictionary_encode()
    read = pc.coalesce(
        *(pc.strptime(clocks.dictionary, form, "us", error_is_null=True) for form in _CLOCKS)
    ).take(clocks.indices)
    column.refuse(to_numpy(read.is_null()), "has a time of day that does not exist")
    digits = pc.utf8_rpad(pc.utf8_slice_codeunits(parts["fraction"], 1, 7), 6, "0")
    clock = read.cast(pa.int64()).to_numpy() % DAY + digits.cast(pa.int64()).to_numpy()

    zones, rows = part("zone").distinct()
    return days * DAY + clock, np.array([_offset(zone) for zone in zones])[rows]


def _split(column: Column) -> dict[str, pa.Array]:
    # The added colon gives a date without a time a second half too, which is empty.
    text = pc.binary_join_element_wise(pc.utf8_normalize(column.text, "NFKC"), "", ":")
    halves = pc.split_pattern(text, ":", max_splits=1)
    first, second = (pc.list_element(halves, at) for at in (0, 1))
    first = pc.binary_join_element_wise(first, pc.if_else(pc.equal(second, ""), "", ":"), "")
    parts: dict[str, pa.Array] = {}
    for half, pattern in ((first, _DAY_AND_HOUR), (second, _AFTER_THE_HOUR)):
        distinct = half.dictionary_encode()
        found = pc.extract_regex(distinct.dictionary, pattern).take(distinct.indices)
        column.refuse(to_numpy(found.is_null()), "is not a date")
        parts |= {field.name: found.field(field.name) for field in found.type}
    return parts


def _offset(zone: str) -> float:
    if not zone or zone.isalpha():
        return 0.0 if zone else np.nan
    digits = zone[1:].replace(":", "").ljust(4, "0")
    return float(zone[0] + "60e6") * (60 * int(digits[:2]) + int(digits[2:]))


def _read_days(column: Column, days: Column, order: str, notes: list[str]) -> Integers:
    texts, rows = days.distinct()
    limits.check_count(len(texts), limits.MAX_PERIODS, f"different days in {column.name!r}")
    dotted = not order and all(re.fullmatch(r"\d\d?\.\d\d?\.\d+", text) for text in texts)
    orders = [order] if order else ["dmy", "mdy"]
    if not order and any(re.fullmatch(r"\d\d-\d\d-\d\d", text) for text in texts):
        orders = list(DATE_ORDERS)
    readings = {
        order: np.array([_day(text, order) for text in texts], "datetime64[D]")[rows]
        for order in orders
    }
    closest = min(readings.values(), key=lambda found: np.isnat(found).sum())
    column.refuse(np.isnat(closest), "is not a date like the others")
    fitting = {order: found for order, found in readings.items() if not np.isnat(found).any()}
    for other in fitting.values():
        if (unlike := other != closest).any():
            row = int(unlike.argmax())
            if dotted:
                notes.append(f"Dates with dots are read day first: {texts[0]} is {closest[0]}.")
                break
            raise AmbiguousFileError(
                f"On line {column.lines[row]}, {column.quote(row)} may be {closest[row]} or "
                f"{other[row]}. In which order are day, month and year?",
                "date_order",
                list(fitting),
            )
    return np.asarray(closest, np.int64)


def _day(text: str, order: str) -> date | None:
    with suppress(ValueError, OverflowError):
        if numbers := _THREE_NUMBERS.fullmatch(text):
            order = "ymd" if len(numbers[1]) == 4 else order
            part = dict(zip(order, map(int, numbers.group(1, 3, 4)), strict=True))
            return date(part["y"] + (2000 if part["y"] < 100 else 0), part["m"], part["d"])
        if re.fullmatch(r"\d{5}([.,]0+)?", text):
            return _EXCEL_DAY_ZERO + timedelta(days=int(text[:5]))
        if re.fullmatch(r"\d{8}|[^:]*[A-Za-z]{3}[^:]*", text):
            # The parser fills in what the text lacks, so two defaults must give one answer.
            defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
            first, second = (parser.parse(text, default=default) for default in defaults)
            return first.date() if first == second else None
    return None
