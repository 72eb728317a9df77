"""How Oddson connects to SQLite or PostgreSQL."""

import sqlite3
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

POOL_SIZE = 10
_OLDEST_SQLITE = (3, 37)
_PRAGMAS = [
    "journal_mode=WAL",
    "synchronous=FULL",
    # In pages, and only a last resort: see experiments/operations/checkpoints.py.
    "wal_autocheckpoint=64000",
    # Shrinks the log again after a backup or an export made it grow.
    "journal_size_limit=268435456",
    # Or a bulk insert would copy each page that it changes to a temporary file.
    "temp_store=MEMORY",
    "cache_size=-16000",
]
# Each side drops a peer whose machine has vanished in about 20 seconds, and with it its locks.
_SERVER_SIDE = (
    "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=3 -c tcp_keepalives_count=3 "
    "-c tcp_user_timeout=20000 "
    # Compiling takes longer than any of Oddson's statements runs.
    "-c jit=off"
)
_CLIENT_SIDE = {
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "tcp_user_timeout": 20_000,
}


def database_settings(url: str, data_dir: Path) -> dict[str, Any]:
    scheme = url.partition("://")[0]
    if scheme in ("postgres", "postgresql"):
        database = _parse(url)
        given = database.get("OPTIONS", {})
        options = f"{_SERVER_SIDE} {given.get('options', '')}".strip()
        return database | {"OPTIONS": _CLIENT_SIDE | given | {"options": options}}
    if url and scheme != "sqlite":
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://.")
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise ImproperlyConfigured(
            f"Oddson needs SQLite 3.37 or later, and this Python has {sqlite3.sqlite_version}. "
            "Use a newer Python or system, or set DATABASE_URL to use PostgreSQL."
        )
    name = _parse(url)["NAME"] if url else str(data_dir / "oddson.sqlite3")
    if name in ("", ":memory:"):
        raise ImproperlyConfigured("DATABASE_URL must name a file, like sqlite:////srv/oddson.db.")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": name,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "; ".join(f"PRAGMA {each}" for each in _PRAGMAS),
        },
    }


def pool_connections(database: dict[str, Any]) -> None:
    """For API processes alone, where each request has a thread of its own. They never fork."""
    if database["ENGINE"] == "django.db.backends.postgresql":
        database["CONN_HEALTH_CHECKS"] = True
        database["OPTIONS"]["pool"] = {
            "min_size": 0,
            "max_size": POOL_SIZE,
            "timeout": 5,
            # Or it would wait ever longer between attempts, and be slow to see an outage end.
            "reconnect_timeout": 2,
            "reset": _release_locks,
        }


def _release_locks(connection: Any) -> None:
    connection.execute("SELECT pg_advisory_unlock_all()")


def _parse(url: str) -> dict[str, Any]:
    try:
        database = dict(environ.Env.db_url_config(url))
    except ValueError:
        database = {}
    if not database:
        # Without the parser's words, which may quote the password.
        raise ImproperlyConfigured("DATABASE_URL is no valid URL. Percent-encode the password.")
    return database
