"""Array types, and the checks that turn impossible input into a ValueError that names it."""

import math
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

Kind = Literal["conversion", "value", "count"]
Direction = Literal["up", "down"]
Mode = Literal["earn", "learn", "fixed"]

MODES: tuple[Mode, ...] = get_args(Mode)
TINY = 1e-300  # keeps 0 / 0 at 0
MAX_UNITS = 1e13  # the integrals lose their precision beyond this


def numbers(name: str, values: ArrayLike, *, signed: bool = False) -> Floats:
    """Return `values` as finite floats, which may be negative only when `signed`."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers in rows of equal length") from error
    if array.size:
        lowest, highest = array.min(), array.max()
        if not (math.isfinite(lowest) and math.isfinite(highest)):
            raise ValueError(f"{name} must be finite, but holds NaN or infinity")
        if lowest < 0 and not signed:
            raise ValueError(f"{name} must not be negative, but holds {lowest:g}")
    return array


def table(
    name: str, values: ArrayLike, shape: tuple[int, ...] | None = None, *, signed: bool = False
) -> Floats:
    """Return `values` with a row per period and a column per variant; a flat list is one period."""
    array = numbers(name, values, signed=signed)
    if array.ndim == 1:
        array = array[None]
    if array.ndim != 2 or not array.shape[1]:
        raise ValueError(f"{name} must have shape (periods, variants), not {array.shape}")
    if shape is not None:
        require_shape(name, array.shape, shape)
    return array


def per_variant(name: str, values: ArrayLike, variants: int) -> Floats:
    array = numbers(name, values)
    require_shape(name, array.shape, (variants,))
    return array


def require_shape(name: str, shape: tuple[int, ...], expected: tuple[int, ...]) -> None:
    if shape != expected:
        raise ValueError(f"{name} has shape {shape}, but {expected} is needed to match the rest")


def require_choice(name: str, value: str, choices: object) -> None:
    """Check `value` against a Literal type."""
    if value not in get_args(choices):
        raise ValueError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")


def require_between(
    name: str, value: float, low: float, high: float = math.inf, *, inclusive: bool = False
) -> None:
    inside = low <= value <= high if inclusive else low < value < high
    if not (inside and math.isfinite(value)):
        above, below = ("at least", "at most") if inclusive else ("above", "below")
        ceiling = f" and {below} {high:g}" if math.isfinite(high) else ""
        raise ValueError(f"{name} must be {above} {low:g}{ceiling}, not {value:g}")


def sign_of(direction: Direction) -> float:
    """1 when more is better, -1 when less is."""
    require_choice("direction", direction, Direction)
    return 1.0 if direction == "up" else -1.0
