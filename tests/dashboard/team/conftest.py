import pytest
from django.contrib.auth.hashers import make_password
from django.test import Client

from dashboard.team.accounts import create_user

PASSWORD = "plum tree ladder"


@pytest.fixture
def ada(database):
    """An account with a password, not signed in."""
    user = create_user("ada@example.com", make_password(PASSWORD))
    user.plain_password = PASSWORD
    return user


@pytest.fixture
def mail_server(settings):
    settings.SENDS_EMAIL, settings.BASE_URL = True, "https://oddson.example.com"


@pytest.fixture
def who():
    """The address that a client is signed in with, if any."""

    def find(client: Client):
        return client.get("/accounts/inactive/").wsgi_request.user.get_username() or None

    return find
