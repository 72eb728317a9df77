import re
from datetime import datetime, timedelta
from io import StringIO

import pytest
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.management import CommandError, call_command
from django.test import Client

from dashboard.models import User
from dashboard.team.accounts import admin_sign_in_link, first_admin_link
from experiments.models.records import CacheEntry
from tests.dashboard.authenticator import code_for

NEW_PASSWORD = "another long phrase"


def sign_in(client, email, password, **headers):
    return client.post("/accounts/login/", {"login": email, "password": password}, **headers)


def printed_link(*arguments):
    output = StringIO()
    call_command("sign_in", *arguments, "--url", "http://testserver", stdout=output)
    return output.getvalue().strip()


def turn_on_two_factor(user):
    client = Client()
    sign_in(client, user.email, user.plain_password)
    client.post("/accounts/reauthenticate/", {"password": user.plain_password})
    secret = client.get("/accounts/2fa/totp/activate/").context["form"].secret
    response = client.post("/accounts/2fa/totp/activate/", {"code": code_for(secret)}, follow=True)
    return secret, response.context["unused_codes"]


def test_the_first_admin_link_works_once(database, client, who):
    link, late = first_admin_link(""), Client()
    assert late.get(link).status_code == 200

    response = client.post(link, {"email": "Ada@Example.com", "password": NEW_PASSWORD})

    assert (response.url, who(client)) == ("/projects/new", "ada@example.com")
    assert late.post(link, {"email": "b@example.com", "password": NEW_PASSWORD}).status_code == 404
    assert list(User.objects.values_list("email", "is_operator")) == [("ada@example.com", True)]


def test_the_first_admin_needs_the_real_link_and_a_good_password(database, client):
    account = {"email": "ada@example.com", "password": NEW_PASSWORD}
    assert client.post(first_admin_link("") + "x", account).status_code == 404

    response = client.post(first_admin_link(""), account | {"password": "password123"})

    assert "too common" in response.text
    assert 'value="ada@example.com"' in response.text
    assert not User.objects.exists()


@pytest.mark.parametrize("path", ["signup/", "email/", "3rdparty/", "3rdparty/signup/"])
def test_nobody_signs_up_or_changes_their_address(viewer, path):
    assert viewer.post(f"/accounts/{path}").status_code == 404


def test_sign_in_ignores_the_case_of_the_address_and_stays_on_the_site(ada, client, who):
    form = {"login": "ADA@example.com", "password": ada.plain_password, "next": "//example.org/"}
    assert client.post("/accounts/login/", form).url == "/"
    assert who(client) == ada.email


def test_guessing_one_password_is_limited_across_addresses(ada, who):
    for attempt in range(5):
        sign_in(Client(), ada.email, "wrong", REMOTE_ADDR=f"192.0.2.{attempt}")

    client = Client()
    assert "Too many failed" in sign_in(client, ada.email, ada.plain_password).text
    assert who(client) is None

    # The count is in the database, where every process sees it.
    CacheEntry.objects.all().delete()
    sign_in(client, ada.email, ada.plain_password)
    assert who(client) == ada.email


def test_one_address_cannot_try_many_accounts_even_by_forging_a_header(ada, client, who):
    for attempt in range(10):
        sign_in(client, f"{attempt}@example.com", "x", HTTP_X_FORWARDED_FOR=f"192.0.2.{attempt}")

    assert "Too many failed" in sign_in(client, ada.email, ada.plain_password).text
    sign_in(client, ada.email, ada.plain_password, REMOTE_ADDR="192.0.2.200")
    assert who(client) == ada.email


def test_a_password_is_reset_by_a_link_to_the_real_site(ada, client, mail_server, mailoutbox, who):
    for email in (ada.email, "nobody@example.com"):
        response = client.post("/accounts/password/reset/", {"email": email}, HTTP_HOST="localhost")
        assert response.url == "/accounts/password/reset/done/"
    [email] = mailoutbox
    [link] = re.findall(r"https://oddson\.example\.com(/\S+)", email.body)

    client.post(client.get(link).url, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})

    assert "no longer works" in Client().get(link, follow=True).text
    sign_in(client, ada.email, NEW_PASSWORD)
    assert who(client) == ada.email


def test_a_broken_mail_server_does_not_reveal_an_account(ada, client, mail_server, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionRefusedError

    monkeypatch.setattr("django.core.mail.EmailMessage.send", refuse)
    assert client.post("/accounts/password/reset/", {"email": ada.email}).status_code == 302


def test_without_a_mail_server_the_reset_page_names_the_command(database, client):
    assert "oddson sign_in EMAIL --reset" in client.get("/accounts/password/reset/").text


def test_two_factor_needs_a_right_code_and_a_recovery_code_works_once(ada, who):
    secret, recovery = turn_on_two_factor(ada)

    def enters_with(code):
        client = Client()
        assert sign_in(client, ada.email, ada.plain_password).url == "/accounts/2fa/authenticate/"
        client.post("/accounts/2fa/authenticate/", {"code": code})
        return who(client) == ada.email

    assert not enters_with(code_for(secret, steps_ahead=10))
    assert enters_with(code_for(secret, steps_ahead=1))
    assert enters_with(recovery[0])
    assert not enters_with(recovery[0])


def test_a_proven_address_changes_nothing_about_confirming_access(ada):
    ada.emailaddress_set.update(verified=True)
    secret, _ = turn_on_two_factor(ada)
    client = Client()
    client.force_login(ada)
    asked = client.get("/accounts/2fa/totp/deactivate/", follow=True)
    assert asked.resolver_match.url_name == "account_reauthenticate"
    assert "Use authenticator app or code" in asked.text
    assert "Send me a sign-in code" not in asked.text

    client.post("/accounts/2fa/reauthenticate/", {"code": code_for(secret, steps_ahead=1)})
    assert client.get("/accounts/2fa/totp/deactivate/").status_code == 200


def test_a_sign_in_link_works_once(database, client, who):
    link, second = admin_sign_in_link("ops@example.com", "", then="/people"), Client()

    assert client.get(link).url == "/people"
    assert who(client) == "ops@example.com"
    assert second.get(link).status_code == 404
    assert who(second) is None


def test_a_sign_in_link_lasts_a_day(ada, client, monkeypatch):
    link, tomorrow = printed_link(ada.email), datetime.now() + timedelta(hours=25)
    monkeypatch.setattr(PasswordResetTokenGenerator, "_now", lambda self: tomorrow)
    assert client.get(link).status_code == 404


def test_a_link_opens_only_its_own_account(ada, client):
    link = admin_sign_in_link("ops@example.com", "")
    assert client.get(f"/accounts/link/{ada.id}/{link.rpartition('/')[2]}").status_code == 404


def test_somebody_locked_out_is_let_back_in_with_no_mail_server(ada, client, who):
    turn_on_two_factor(ada)
    old_session = Client()
    old_session.force_login(ada)
    assert Client().get(printed_link(ada.email)).url == "/accounts/2fa/authenticate/"

    form = client.get(printed_link(ada.email, "--reset")).url
    client.post(form, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})

    assert who(old_session) is None
    sign_in(fresh := Client(), ada.email, NEW_PASSWORD)
    assert who(fresh) == ada.email
    assert not User.objects.get().is_operator


def test_the_command_says_why_it_refuses(ada):
    with pytest.raises(CommandError, match="no active account"):
        printed_link("typo@example.com")
    with pytest.raises(CommandError, match="not an email address"):
        printed_link("ada", "--admin")
    with pytest.raises(CommandError, match="somebody else may hold its password"):
        printed_link(ada.email, "--admin")
    assert not User.objects.get().is_operator
