import json
import logging

import pytest

from oddson.logs import Formatter

SECRET = "0123abcd0123abcd"


def formatted(message, *, as_json):
    error = ValueError(message)
    record = logging.makeLogRecord(
        {"name": "a.b", "levelname": "ERROR", "msg": "%s", "args": (message,)}
        | {"exc_info": (ValueError, error, None)}
    )
    return Formatter(as_json=as_json, secrets=["", "the configured secret"]).format(record)


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "message",
    [
        f"odd_server_{SECRET}",
        f"whsec_{SECRET}",
        f"Authorization: Bearer {SECRET}",
        f"postgres://oddson:{SECRET}@db/oddson",
        f"redis://:a@{SECRET}@cache/0",
        f"/api/v1/events?key={SECRET}",
        f"/callback?state=1&code={SECRET}",
        f"Internal Server Error: /shared/{SECRET}",
        f"Forbidden (CSRF token missing.): /accounts/first/{SECRET}",
        f"Referer checking failed - https://example.com/accounts/invitation/{SECRET}",
        f"/accounts/link/3/{SECRET}",
        f"/accounts/password/reset/key/3-{SECRET}/",
        "it was the configured secret",
    ],
)
def test_secrets_are_hidden_in_messages_and_tracebacks(message, as_json):
    line = formatted(message, as_json=as_json)
    assert line.count("[hidden]") >= 2
    assert SECRET not in line
    assert "configured" not in line


def test_other_text_is_kept():
    message = 'File "/srv/shared/app.py": /p/shop/e/checkout/?tab=history failed'
    entry = json.loads(formatted(message, as_json=True))
    assert (entry["level"], entry["logger"], entry["message"]) == ("error", "a.b", message)


def test_a_request_cannot_forge_an_entry():
    forged = "/x\n2030-01-01 ERROR forged"
    assert "\n" not in formatted(forged, as_json=True)
    assert "\n2030" not in formatted(forged, as_json=False)
