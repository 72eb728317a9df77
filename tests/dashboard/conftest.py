"""Fixtures for the pages.

viewer, editor, admin   Django test clients, signed in with that role in `project`; `.user` is who
operator                the same for an admin of the installation, who is a member of nothing
signed_in(email, ...)   makes more of them: signed_in("a@example.com", {project: "editor"})
sign_in(page, installation, url)   signs a Chromium page in to a real server, as an operator
receiver                a web server on loopback that records what it is sent
"""

import pytest
from django.test import Client

from dashboard.models import Membership
from dashboard.team.accounts import create_user
from tests.dashboard.receiver import Receiver


@pytest.fixture
def signed_in():
    def make(email, roles=None, **account):
        client = Client()
        client.user = create_user(email, **account)
        for project, role in (roles or {}).items():
            Membership.objects.create(project=project, user=client.user, role=role)
        client.force_login(client.user)
        return client

    return make


@pytest.fixture
def viewer(signed_in, project):
    return signed_in("viewer@example.com", {project: "viewer"})


@pytest.fixture
def editor(signed_in, project):
    return signed_in("editor@example.com", {project: "editor"})


@pytest.fixture
def admin(signed_in, project):
    return signed_in("admin@example.com", {project: "admin"})


@pytest.fixture
def operator(signed_in, project):
    return signed_in("operator@example.com", is_operator=True)


@pytest.fixture(scope="session")
def sign_in():
    def go(page, installation, url, email="operator@example.com"):
        page.goto(installation.run("sign_in", email, "--admin", "--url", url).stdout.strip())

    return go


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
