"""Fixtures for every test.

db, transactional_db   pytest-django's own, on SQLite
database               like transactional_db, once on SQLite and once on PostgreSQL
project, api           a project there, and an admin's client of the application in this process
installation           real processes to start: embedded, and on PostgreSQL, Redis and Celery
live                   an admin's client of a real server, in a fresh project, on both deployments
page                   a Chromium page that fails the test on any console error
"""

import itertools
import os
from contextlib import ExitStack, closing, contextmanager

import environ
import httpx
import pytest
from django.core.management import call_command
from django.db import connections
from hypothesis import settings as hypothesis_settings

from tests.support.api import Api
from tests.support.processes import Installation, MissingProgram, Postgres, Redis, program

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

DEPLOYMENTS = ["embedded", "production"]
# On a busy test machine a slow commit must not pass for a database that is away.
PATIENT = {"ODDSON_DATABASE_PATIENCE_MS": "10000"}

_project_numbers = itertools.count()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off", "max_connections=200") as server:
        yield server


@contextmanager
def _default_database(url):
    """Points this process's default connection, in every thread, at another database."""
    original, configured = connections["default"], connections.settings["default"]
    other = configured | environ.Env.db_url_config(url) | {"OPTIONS": {}}
    connections.settings["default"] = other
    connections["default"] = connections.create_connection("default")
    try:
        yield
    finally:
        connections["default"].close()
        connections.settings["default"], connections["default"] = configured, original


@pytest.fixture(scope="session")
def _migrated_postgres(postgres, django_db_setup, django_db_blocker):
    url = postgres.create_database()
    with django_db_blocker.unblock(), _default_database(url):
        call_command("migrate", verbosity=0)
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, transactional_db):
    if request.param == "sqlite":
        yield request.param
        return
    with _default_database(request.getfixturevalue("_migrated_postgres")):
        yield request.param
        connection = connections["default"]
        connection.close()
        # Much quicker than TRUNCATE, or than a database for each test.
        tables = connection.introspection.django_table_names(include_views=False)
        with connection.cursor() as cursor:
            cursor.execute("; ".join(f'DELETE FROM "{table}"' for table in tables))


@pytest.fixture
def project(database):
    from experiments.services.projects import create_project

    return create_project("shop", actor="a test")


@pytest.fixture
def api(project):
    from experiments.services.keys import create_key
    from tests.support.inprocess import Application, LocalApi, assert_recount_agrees

    key = create_key(project, "admin", actor="a test")[1]
    with closing(Application()) as application:
        yield LocalApi(application, key)
        assert_recount_agrees()


@contextmanager
def _deploy(request, folder):
    with ExitStack() as stack:
        services = {}
        if request.param == "production":
            services["DATABASE_URL"] = request.getfixturevalue("postgres").create_database()
            services["REDIS_URL"] = stack.enter_context(Redis(folder)).url
        installation = stack.enter_context(Installation(folder, **PATIENT, **services))
        if services:
            installation.worker()
        yield installation


@pytest.fixture(params=DEPLOYMENTS)
def installation(request, tmp_path):
    with _deploy(request, tmp_path) as deployed:
        yield deployed


@pytest.fixture(scope="module", params=DEPLOYMENTS)
def shared_server(request, tmp_path_factory):
    with _deploy(request, tmp_path_factory.mktemp("oddson")) as deployed:
        yield deployed, deployed.serve()


@pytest.fixture
def live(shared_server):
    deployed, server = shared_server
    key = deployed.create_key(f"shop-{next(_project_numbers)}")
    with httpx.Client(base_url=server.url, timeout=30) as client:
        api = Api(client, key)
        api.url, api.installation = server.url, deployed
        yield api


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright's loop runs, Django refuses to query in this thread."""
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.errors = errors
        yield page
        assert not errors
