from experiments.files.errors import FileError
from experiments.limits import VARIANTS

MAX_BYTES = 500_000_000
MAX_ROWS = 20_000_000
MAX_EVENTS = 1_000_000
MAX_COLUMNS = 500
MAX_VARIANTS = VARIANTS
MAX_PERIODS = 5_000


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise FileError(
            f"{what} {size / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB. "
            "Remove the columns you do not need, or sum it to a row per day and variant."
        )


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise FileError(f"The file has {count:,} {things}, and the limit is {limit:,}.")
