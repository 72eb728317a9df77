"""Reads settings from the environment, and refuses bad values by name. Empty means unset."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_ON, _OFF = ("true", "1", "yes", "on"), ("false", "0", "no", "off")


def choice(name: str, allowed: Sequence[str], default: str) -> str:
    value = os.environ.get(name, "").strip().lower() or default
    if value not in allowed:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(allowed)}.")
    return value


def switch(name: str) -> bool:
    return choice(name, _ON + _OFF, "false") in _ON


def number(name: str, default: float, *, least: float = 0) -> float:
    try:
        value = float(os.environ.get(name) or default)
    except ValueError:
        value = math.nan
    if not least <= value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number, {least:g} or more.")
    return value


def url(name: str, schemes: Sequence[str], example: str, *, with_path: bool = True) -> str:
    value = os.environ.get(name, "").strip()
    # Without the parser's words, which may quote a password.
    with suppress(ValueError):
        parts = urlsplit(value)
        is_whole = parts.scheme in schemes and parts.hostname and parts.port != 0
        if not value or (is_whole and (with_path or parts.path in ("", "/"))):
            return value
    raise ImproperlyConfigured(f"{name} must look like {example}.")


def secret(name: str, *, length: int) -> str:
    value = os.environ.get(name, "")
    if 0 < len(value) < length:
        cure = "`openssl rand -hex 32` makes one"
        raise ImproperlyConfigured(f"{name} must have {length} characters or more; {cure}.")
    return value
