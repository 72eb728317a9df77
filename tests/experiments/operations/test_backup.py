import gzip
import io
import json
import stat
import subprocess

import httpx
import pytest

from experiments.models import Project
from experiments.operations.backup import back_up
from experiments.operations.restore import restore
from experiments.problems import Problem
from tests.faults.ledger import Load
from tests.oddson.first_release import BACKUP
from tests.support.api import Api
from tests.support.processes import ODDSON, ROOT, Installation, wait_for


def tables(path):
    """Table name to its last id and its rows, in an order and a form that no engine decides."""
    found = {}
    for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        if line["type"] == "table":
            table = found[line["name"]] = {"last_id": line["last_id"], "rows": set()}
        elif line["type"] == "rows":
            table["rows"] |= {json.dumps(row, sort_keys=True) for row in line["rows"]}
    del found["experiments_change"]  # A restore adds to it.
    return found


def test_every_row_survives_a_move_to_postgresql_and_back(postgres, tmp_path):
    places = [
        Installation(tmp_path / "first"),
        Installation(tmp_path / "second", DATABASE_URL=postgres.create_database()),
        Installation(tmp_path / "third"),
    ]
    # As after `docker compose up`: the tables are there, and empty.
    places[1].run("migrate")
    source, copies = BACKUP, []
    for place in places:
        place.run("restore", source)
        source = place.folder / "backup.gz"
        place.run("backup", source)
        copies.append(tables(source))
    assert copies[0] == copies[1] == copies[2]
    assert len(copies[2]["experiments_assignment"]["rows"]) == 242
    # The erased unit had the last id, and no later assignment may get it again.
    assert copies[2]["experiments_assignment"]["last_id"] == 243
    assert stat.S_IMODE(source.stat().st_mode) == 0o600
    assert "exists" in places[2].run("backup", source, check=False).stderr


def test_a_backup_goes_through_a_pipe_and_a_broken_one_fails_in_one_line(tmp_path):
    old, new = Installation(tmp_path / "old"), Installation(tmp_path / "new")
    old.create_key()
    options = {"cwd": ROOT, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    packed = subprocess.run([*ODDSON, "backup", "-"], env=old.environment, **options).stdout
    subprocess.run([*ODDSON, "restore", "-"], env=new.environment, input=packed, **options)
    new.run("recount", "--project", "shop")

    with subprocess.Popen([*ODDSON, "backup", "-"], env=old.environment, **options) as unread:
        unread.stdout.close()
        [line] = unread.stderr.readlines()
    assert unread.returncode == 1
    assert b"Cannot write the backup" in line


def test_a_backup_taken_under_load_is_one_moment(installation, tmp_path):
    server, key = installation.serve(), installation.create_key()
    with httpx.Client(base_url=server.url, timeout=30) as client:
        Api(client, key).create()
    with Load([server.port], key, seed=1, rate=200) as load:
        wait_for(lambda: len(load.ledger.acknowledged_events) > 50)
        before = dict(load.ledger.variants)
        installation.run("backup", tmp_path / "backup.gz")
    assert not load.ledger.wrong_replies

    with Installation(tmp_path / "copy", ODDSON_DATABASE_PATIENCE_MS="10000") as copy:
        assert "sign in again" in copy.run("restore", tmp_path / "backup.gz").stdout
        copy.run("recount", "--check")
        with httpx.Client(base_url=copy.serve().url, timeout=30) as client:
            answers = Api(client, key).allocate_all(before)
    assert {unit: {each["variant"]} for unit, each in answers.items()} == before
    assert {each["reason"] for each in answers.values()} == {"sticky"}


@pytest.fixture
def backup(project):
    file = io.BytesIO()
    back_up(file)
    return file.getvalue()


def test_a_database_in_use_is_never_overwritten(backup):
    with pytest.raises(Problem, match="already has projects"):
        restore(io.BytesIO(backup))


def without_line(packed, marker):
    lines = gzip.decompress(packed).splitlines(keepends=True)
    return gzip.compress(b"".join(line for line in lines if marker not in line))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda packed: b"",
        lambda packed: b"unit,variant\n",
        lambda packed: packed[:-30],
        lambda packed: packed[:-6] + bytes(6),
        lambda packed: without_line(packed, b'"type":"end"'),
        lambda packed: without_line(packed, b"project_created"),
    ],
    ids=["empty", "other file", "cut short", "wrong checksum", "no end", "rows missing"],
)
def test_a_damaged_backup_loads_nothing(backup, spoil):
    Project.objects.all().delete()
    with pytest.raises(Problem, match="not a whole backup"):
        restore(io.BytesIO(spoil(backup)))
    assert not Project.objects.exists()
    restore(io.BytesIO(backup))
    assert Project.objects.get().key == "shop"


def test_a_backup_from_a_later_version_is_refused(backup):
    later = gzip.decompress(backup).replace(b"0001_initial", b"0999_future", 1)
    with pytest.raises(Problem, match="Upgrade first"):
        restore(io.BytesIO(gzip.compress(later)))
