"""Log lines, as text or as JSON, with every secret taken out."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

_HIDDEN = "[hidden]"
_SHORTEST_SECRET = 8
# Each pattern keeps its first group and hides the rest.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(odd_[a-z]+_)[0-9a-f]{8,}",
        r"(whsec_)[\w+/=]+",
        r"(\b(?:Bearer|Basic) )[\w.~+/=-]{8,}",
        r"(://[^/:@\s]*:)[^/\s]*(?=@)",
        r"(?i)([?&](?:\w*(?:key|token|secret|password)|code|state|next)=)[^&\s'\"]+",
        # Sign-in, invitation and share links carry their token in the path.
        r"((?<![\w.])/(?:accounts/[\w-]+|shared)/|://[^/\s]+/(?:accounts/[\w-]+|shared)/)[^\s'\"]+",
    )
]


class Formatter(logging.Formatter):
    """`secrets` are the values of settings, which are hidden wherever they turn up."""

    def __init__(self, *, as_json: bool, secrets: Iterable[str]) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = [each for each in secrets if len(each) >= _SHORTEST_SECRET]

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._redact(record.getMessage())
        trace = self._redact(self.formatException(record.exc_info)) if record.exc_info else ""
        if not self._as_json:
            # Indented, so that text from a request cannot pass for an entry of its own.
            text = f"{message}\n{trace}".strip().replace("\n", "\n  ")
            return f"{time} {record.levelname} {record.name}: {text}"
        entry = {
            "time": time,
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": message,
            "status": getattr(record, "status_code", None),
            "exception": trace,
        }
        return json.dumps({name: value for name, value in entry.items() if value})

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        for pattern in _SECRETS:
            text = pattern.sub(rf"\1{_HIDDEN}", text)
        return text
