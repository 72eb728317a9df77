"""A new installation's first hour, in Chromium, on real processes."""

import re

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.dashboard.authenticator import code_for
from tests.support.api import Api
from tests.support.processes import Installation, wait_for

PASSWORD = "plum tree ladder"


def tour(page, server, receiver):
    """Yields the name of each page as it stands on screen."""

    def press(name):
        page.get_by_role("button", name=name).first.click()

    def visit(path):
        page.goto(server.url + path)

    def sign_in(email, password):
        page.get_by_label("Email").fill(email)
        page.get_by_label("Password").fill(password)
        press("Sign in")

    def sign_out():
        visit("/accounts/logout/")
        page.get_by_role("main").get_by_role("button").click()

    page.goto(re.search(r"Create the first admin at (\S+)", server.output)[1])
    yield "first admin"
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Choose a password").fill(PASSWORD)
    press("Create my account")
    yield "new project"
    page.get_by_label("Name").fill("Shop")
    press("Create the project")

    visit("/p/shop/settings")
    page.get_by_label("Keep raw data for").fill("90")
    press("Save")
    yield "settings"
    page.get_by_label("Delete older").check()
    press("Save")

    visit("/p/shop/keys")
    page.get_by_label("Name").fill("Checkout service")
    page.get_by_label("Admin: everything").check()
    press("Create the key")
    secret = page.inner_text("#secret")
    yield "keys"
    page.reload()
    assert page.get_by_role("listitem").count() == 1
    assert secret not in page.content()
    with httpx.Client(base_url=server.url, timeout=30) as client:
        api = Api(client, secret)
        api.create(name="Checkout button")
        api.allocate_all(map(str, range(50)))
    press("Revoke")
    yield "revoking"
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    page.get_by_text("is revoked").wait_for()

    visit("/p/shop/notifications")
    page.get_by_label("A signed webhook").check()
    page.get_by_label("Address").fill(receiver.url)
    press("Add the channel")
    yield "new channel"
    press("Send a test")
    page.get_by_text("Sent", exact=True).wait_for()
    assert [request.json["type"] for request in receiver.received] == ["test"]
    receiver.status = 410
    press("Send a test")
    page.get_by_text("It answered 410.").wait_for()
    yield "notifications"

    visit("/p/shop/erase")
    page.get_by_label("The person’s id").fill("7")
    press("Find their data")
    yield "erasing"
    press("Erase for good")
    page.get_by_text("Erased 1 assignment").wait_for()
    yield "erased"

    visit("/p/shop/e/checkout/share")
    yield "not shared"
    press("Create a link")
    shared = page.inner_text("#secret")
    yield "share"

    visit("/p/shop/members")
    page.get_by_label("Email").fill("grace@example.com")
    press("Create an invitation link")
    invitation = page.inner_text("#secret")
    yield "invited"

    visit("/account")
    page.get_by_role("link", name="Turn on").click()
    yield "confirm access"
    page.get_by_label("Password").fill(PASSWORD)
    press("Confirm")
    authenticator = page.inner_text("#secret")
    yield "two-factor set-up"
    page.get_by_label("Authenticator code").fill(code_for(authenticator))
    press("Turn on")
    recovery_code = page.locator(".recovery-codes code").first.inner_text()
    yield "recovery codes"
    for path in ("2fa/", "2fa/totp/deactivate/", "password/change/"):
        visit(f"/accounts/{path}")
        yield path
    sign_out()

    page.goto(shared)
    page.get_by_role("heading", name="Checkout button").wait_for()
    page.goto(invitation)
    yield "invitation"
    page.get_by_label("Choose a password").fill(PASSWORD)
    press("Join the project")
    page.wait_for_url("**/p/shop/")
    sign_out()

    visit("/accounts/password/reset/")
    yield "no mail server"
    visit("/p/shop/members")
    sign_in("ada@example.com", "not the password")
    yield "sign in"
    sign_in("ada@example.com", PASSWORD)
    yield "code"
    page.get_by_label("Code").fill(recovery_code)
    press("Sign in")
    page.wait_for_url("**/p/shop/members")
    yield "members"
    for path in ("/p/shop/audit", "/people"):
        visit(path)
        yield path


@pytest.fixture
def server(tmp_path):
    settings = {"ODDSON_PRIVATE_WEBHOOK_HOSTS": "127.0.0.1", "ODDSON_DATABASE_PATIENCE_MS": "10000"}
    with Installation(tmp_path, **settings) as installation:
        yield installation.serve()


def test_the_pages_work_are_accessible_and_fit_a_phone(page, server, receiver):
    page.set_viewport_size({"width": 375, "height": 800})
    for name in tour(page, server, receiver):
        page.wait_for_load_state()
        violations = Axe().run(page).response["violations"]
        assert not [each for each in violations if each["impact"] in ("serious", "critical")], name
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name


def test_the_api_reference_works_under_the_content_security_policy(page, server):
    page.goto(f"{server.url}/api/v1/docs")
    page.get_by_role("button", name="/api/v1/project").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").wait_for()


def test_the_first_admin_link_is_printed_only_until_there_is_an_admin(installation):
    first = installation.serve()
    wait_for(lambda: "Create the first admin" in first.output)
    first.stop()
    installation.run("sign_in", "ada@example.com", "--admin")
    output = installation.serve().output
    assert "Oddson is at" in output
    assert "first admin" not in output
