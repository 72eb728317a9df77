"""The installation's secret, made on first use."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def stored_secret(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            # Linking is atomic: of several servers starting at once, one wins and all agree.
            path.hardlink_to(draft.name)
    return path.read_text()
