"""OpenID Connect, against a small identity provider on loopback."""

import base64
import hashlib
import runpy
import time
from importlib.util import find_spec
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from django.test import Client

from dashboard.models import Membership, User
from dashboard.team.membership import invite


class Provider:
    def __init__(self, receiver):
        self.url, self.claims, self.challenge, self.audience = receiver.url, {}, None, "oddson"
        receiver.answer = self.answer

    def answer(self, request):
        if request.path == "/.well-known/openid-configuration":
            endpoints = (
                "authorization_endpoint",
                "token_endpoint",
                "userinfo_endpoint",
                "jwks_uri",
            )
            return 200, {}, {"issuer": self.url} | {e: f"{self.url}/{e}" for e in endpoints}
        if request.path == "/userinfo_endpoint":
            return 200, {}, self.claims
        form = dict(parse_qsl(request.body.decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (proof.decode().rstrip("="), form["client_secret"]) != (self.challenge, "hush"):
            return 400, {}, {"error": "invalid_grant"}
        claims = {"iss": self.url, "aud": self.audience, "exp": time.time() + 60, **self.claims}
        key = jwt.PyJWK({"kty": "oct", "k": "k" * 44})
        return 200, {}, {"access_token": "t", "id_token": jwt.encode(claims, key)}

    def sign_in(self, client, email, *, verified=True, query=""):
        self.claims = {"sub": f"id of {email}", "email": email, "email_verified": verified}
        away = client.post(f"/accounts/oidc/sso/login/{query}").url
        assert away.startswith(f"{self.url}/authorization_endpoint?")
        asked = dict(parse_qsl(urlsplit(away).query))
        self.challenge = asked["code_challenge"]
        return client.get(asked["redirect_uri"], {"code": "c", "state": asked["state"]})


@pytest.fixture
def provider(database, receiver, settings, monkeypatch):
    """Configured as an operator would, through the environment."""
    monkeypatch.setenv("ODDSON_OIDC_ISSUER", receiver.url)
    monkeypatch.setenv("ODDSON_OIDC_CLIENT_ID", "oddson")
    monkeypatch.setenv("ODDSON_OIDC_CLIENT_SECRET", "hush")
    monkeypatch.setenv("ODDSON_OIDC_TRUSTED_DOMAINS", "trusted.example")
    configured = runpy.run_path(find_spec("oddson.settings").origin)
    settings.OIDC_ISSUER = configured["OIDC_ISSUER"]
    settings.SOCIALACCOUNT_PROVIDERS = configured["SOCIALACCOUNT_PROVIDERS"]
    return Provider(receiver)


def test_the_button_shows_only_with_a_provider(database, client, request):
    assert "Continue with" not in client.get("/accounts/login/").text
    request.getfixturevalue("provider")
    page = client.get("/accounts/login/")
    assert "Continue with single sign-on" in page.text
    assert "form-action" not in page["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("email", "verified"), [("New@example.com", True), ("new@trusted.example", False)]
)
def test_an_invited_person_joins(provider, project, admin, client, who, email, verified):
    invite(project, email, "viewer", by=admin.user)

    provider.sign_in(client, email, verified=verified)

    assert who(client) == email.lower()
    assert Membership.objects.get(user__email=email.lower()).role == "viewer"
    provider.sign_in(again := Client(), email, verified=verified)
    assert who(again) == email.lower()


def test_a_stranger_gets_no_account(provider, client, who):
    assert "You need an invitation" in provider.sign_in(client, "stranger@example.com").text
    assert who(client) is None
    assert not User.objects.exists()


def test_an_unconfirmed_address_opens_nothing(provider, project, admin, client, who):
    invite(project, "new@example.com", "viewer", by=admin.user)
    for email in ("new@example.com", admin.user.email):
        assert "You need an invitation" in provider.sign_in(client, email, verified=False).text
    assert who(client) is None


def test_the_real_owner_of_an_address_shuts_out_whoever_took_it(provider, ada, client, who):
    squatter = Client()
    squatter.force_login(ada)
    provider.sign_in(squatter, "squatter@example.com", query="?process=connect")

    provider.sign_in(client, ada.email)

    assert (who(client), who(squatter)) == (ada.email, None)
    assert not User.objects.get().has_usable_password()
    provider.sign_in(squatter, "squatter@example.com")
    assert who(squatter) is None


def test_a_deactivated_account_stays_shut(provider, ada, client, who):
    provider.sign_in(Client(), ada.email)
    User.objects.update(is_active=False)
    provider.sign_in(client, ada.email)
    assert who(client) is None


def test_a_token_for_another_app_is_refused(provider, ada, client, who):
    provider.audience = "another app"
    assert "Single sign-on failed" in provider.sign_in(client, ada.email).text
    assert who(client) is None


def test_a_broken_provider_gets_an_explanation(provider, receiver, client):
    receiver.answer = lambda request: (503, {}, {})
    assert "Single sign-on failed" in client.post("/accounts/oidc/sso/login/").text


def test_somebody_with_no_password_can_turn_on_two_factor(provider, operator, client):
    provider.sign_in(client, operator.user.email)
    assert "Set up two-factor codes" in client.get("/accounts/2fa/totp/activate/").text
