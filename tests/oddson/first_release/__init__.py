"""A small installation as the first release left it. `make.py` says how it was made."""

from pathlib import Path

BACKUP = Path(__file__).with_name("backup.jsonl.gz")
EXPECTED = Path(__file__).with_name("expected.json")
