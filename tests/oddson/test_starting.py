import re
import socket
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured

from oddson.database import database_settings
from tests.support.processes import ROOT, Installation


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ODDSON_HTTPS_PROXY", "ture"),
        ("ODDSON_BROWSER_RATE", "nan"),
        ("ODDSON_DATABASE_PATIENCE_MS", "soon"),
        ("ODDSON_SECRET_KEY", "hunter2"),
        ("ODDSON_LOG_FORMAT", "xml"),
        ("ODDSON_URL", "example.com"),
        ("ODDSON_URL", "https://"),
        ("ODDSON_URL", "https://example.com/oddson"),
        ("ODDSON_EMAIL_URL", "smtp://me:hunter2/x@127.0.0.1"),
        ("ODDSON_OIDC_ISSUER", "id.example.com"),
        ("REDIS_URL", "redis://:hunter2@[::1"),
        ("ODDSON_DATA_DIR", "/dev/null/data"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/oddson"),
        ("DATABASE_URL", "postgres://me:hunter2/x@127.0.0.1/oddson"),
        ("REDIS_URL", "127.0.0.1:6379"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, name, value):
    done = Installation(tmp_path, **{name: value}).run("check", check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert name in line
    assert "hunter2" not in line


def test_the_mail_server_comes_from_its_url(tmp_path):
    installation = Installation(
        tmp_path,
        ODDSON_URL="https://oddson.example.com",
        ODDSON_EMAIL_URL="smtp+tls://me%40example.com:a%2Fb+c@127.0.0.1",
    )
    program = (
        "from django.core.mail import mailers; m = mailers.default; "
        "print(m.host, m.port, m.username, m.password, m.use_tls, m.use_ssl)"
    )
    printed = installation.run("shell", "--no-imports", "--command", program).stdout
    assert printed.split() == ["127.0.0.1", "587", "me@example.com", "a/b+c", "True", "False"]


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(ImproperlyConfigured, match=r"3\.37 or later"):
        database_settings("", tmp_path)


def test_the_database_is_private_in_a_folder_that_is_not(tmp_path):
    (tmp_path / "data").mkdir(mode=0o755)
    Installation(tmp_path).create_key()
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "data").iterdir()}
    assert "oddson.sqlite3" in modes
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_output_is_utf8_whatever_the_locale(tmp_path, encoding):
    counts = tmp_path / "counts.csv"
    counts.write_text("variant,units,conversions\ncontrol,900,50\nGrößer 名,900,80\n", "utf-8")
    done = Installation(tmp_path, PYTHONIOENCODING=encoding).run("analyze", counts)
    assert "Größer 名" in done.stdout


def test_a_port_in_use_is_refused_before_any_link_is_printed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = Installation(tmp_path).run("serve", "--port", port, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"Port {port} is in use" in done.stderr


def test_one_setting_satisfies_the_deployment_checks(tmp_path):
    checks = "check", "--deploy", "--fail-level", "WARNING"
    assert Installation(tmp_path).run(*checks, check=False).returncode
    assert (
        "no issues (0 silenced)"
        in Installation(tmp_path, ODDSON_HTTPS_PROXY="true").run(*checks).stdout
    )


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_servers_that_start_at_once_migrate_once(engine, tmp_path, request):
    url = request.getfixturevalue("postgres").create_database() if engine == "postgresql" else ""
    with Installation(tmp_path, DATABASE_URL=url) as installation, ThreadPoolExecutor() as pool:
        servers = list(pool.map(lambda _: installation.serve(), range(3)))
        installation.run("migrate", "--check")
        for server in servers:
            assert "Traceback" not in server.output


def test_every_setting_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "oddson").glob("*.py"))
    documented = (ROOT / "docs" / "settings.md").read_text()
    names = set(re.findall(r'"(ODDSON_\w+|\w+_URL)"', source))
    assert {name for name in names if f"`{name}`" not in documented} == set()
