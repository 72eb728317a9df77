"""Every URL against every role. The URLs come from the URLconf, so new pages are covered too."""

from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.test import Client

from dashboard.models import Delivery, Membership, SharedLink
from dashboard.notifications.channels import add_channel
from dashboard.notifications.messages import trial
from dashboard.team.accounts import create_user
from dashboard.team.membership import invite
from experiments.services.keys import create_key
from experiments.services.projects import create_project
from tests.dashboard.crawling import browse, routes, rows, submissions, text_of
from tests.support.inprocess import Application, LocalApi

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
SECRET = "zanzibar"
"""In every name, id and address of the other project, and nowhere else."""

PUBLIC = ("/accounts/", "/shared/", "/api/v1/docs", "/api/v1/openapi.json", "/readyz", "/healthz")
FOR_OPERATORS = {"new_project", "people", "change_account", "status"}
FOR_ADMINS = {
    "project_settings", "erase", "members", "change_role", "remove_member", "withdraw_invitation",
    "keys", "revoke_key", "notifications", "test_channel", "remove_channel", "retry_delivery",
}  # fmt: skip

GUARDED = [route for route in routes() if not route.template.startswith(PUBLIC)]
API = [route for route in GUARDED if route.template.startswith("/api/")]
PAGES = [route for route in GUARDED if route not in API and route.template != "/metrics"]
PROJECT_PAGES = [route for route in PAGES if "project" in route.parameters]


def furnish(key, word):
    """A project with one of everything, and the values of URL parameters that lead to them."""
    project = create_project(key, name=word, actor=word)
    api_key, secret = create_key(project, "admin", name=word, actor=word)
    keys = [f"{key}-{state}" for state in ("running", "draft", "stopped")]
    variants = ["control", {"key": "b", "name": word}, "c"]
    with closing(Application()) as application:
        api = LocalApi(application, secret)
        for each in keys:
            api.create(each, variants, name=word, hypothesis=word, start="draft" not in each)
            api.allocate_all([f"{word}-{n}" for n in range(9)], each)
        api.track(f"{word}-1")
        api.track(f"{word}-2", word)
        api.run_jobs()
        api.post(f"/experiments/{keys[-1]}/stop")
        api.run_jobs()
    user = create_user(f"{word}@example.com")
    member = Membership.objects.create(project=project, user=user, role="editor")
    invite(project, f"invited.{word}@example.com", "viewer", by=user)
    address = f"http://{word}.localhost/"
    channel = add_channel(project, kind="slack", address=address, topics=[], site="", actor=word)
    delivery = Delivery.objects.create(channel=channel, message=trial(channel), state="failed")
    SharedLink.objects.create(experiment=project.experiments.get(key=keys[0]), token=word)
    samples = {
        "project": [key],
        "key": keys,
        "variant": ["b"],
        "table": ["summary", "units"],
        "extension": ["csv"],
        "id": [api_key.id],
        "key_id": [api_key.id],
        "user_id": [user.id],
        "member_id": [member.id],
        "invitation_id": [project.invitations.get().id],
        "channel_id": [channel.id],
        "delivery_id": [delivery.id],
    }
    return SimpleNamespace(project=project, samples=samples, secret=secret)


@pytest.fixture
def ours(transactional_db):
    return furnish("ours", "plain")


@pytest.fixture
def theirs(transactional_db):
    return furnish("theirs", SECRET)


@pytest.fixture
def member(ours, signed_in):
    return lambda role: signed_in(f"{role}@example.com", {ours.project: role})


def urls(chosen, samples):
    return [url for route in chosen for url in route.urls(samples)]


def answers(client, url, methods=METHODS):
    """To each method that the URL takes."""
    responses = [client.generic(method, url) for method in methods]
    return [response for response in responses if response.status_code != 405]


def forms(client, addresses):
    """Each distinct form that the client is shown, filled in."""
    pages = {url: client.get(url) for url in addresses}
    found = [
        submission
        for url, page in pages.items()
        if page["Content-Type"].startswith("text/html")
        for submission in submissions(url, text_of(page))
        if not submission[0].startswith("/accounts/")
    ]
    for _, fields in found:
        fields.pop("csrfmiddlewaretoken", None)
    return list({repr(submission): submission for submission in found}.values())


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def test_a_stranger_is_sent_to_sign_in_and_the_api_wants_a_key(ours, member):
    signed_in_but_keyless, before = member("admin"), rows()
    stranger = Client()
    for url in urls(PAGES, ours.samples):
        targets = {response.get("Location") for response in answers(stranger, url)}
        assert targets == {f"/accounts/login/?next={url}"}, url
    for url in [*urls(API, ours.samples), "/metrics"]:
        statuses = {response.status_code for response in answers(signed_in_but_keyless, url)}
        assert statuses <= {401, 403, 404}, url
    assert rows() == before


def test_another_projects_pages_look_as_if_it_did_not_exist(theirs, member, signed_in):
    addresses = urls(PROJECT_PAGES, theirs.samples)
    insider = signed_in("insider@example.com", {theirs.project: "admin"})
    assert sum(SECRET in text_of(insider.get(url)) for url in addresses) > len(addresses) / 2
    filled, outsider, before = forms(insider, addresses), member("admin"), rows()

    responses = [response for url in addresses for response in answers(outsider, url)]
    responses += [outsider.post(url, fields) for url, fields in filled]

    for response in responses:
        assert (response.status_code, SECRET in text_of(response)) == (404, False), response.request
    assert rows() == before


def test_ones_own_pages_lead_to_nothing_of_another_project(ours, theirs, member, signed_in):
    """Their ids go into our URLs, and their project into each field that names ours."""
    outsider = signed_in("both@example.com", {ours.project: "admin"})
    own, before = urls(PAGES, ours.samples), rows(theirs.project)
    crossed = urls(PAGES, theirs.samples | {"project": ["ours"]})
    swap = {"ours": "theirs", str(ours.project.id): str(theirs.project.id)}
    posts = [(url, {"role": "admin", "change": "promote"}) for url in crossed]
    for url, fields in forms(outsider, own):
        aimed = [fields | {name: swap[value]} for name, value in fields.items() if value in swap]
        posts += [(url, each) for each in aimed]

    for url in own + crossed + ["/?all"]:
        assert SECRET not in text_of(outsider.get(url)), url
    for url, fields in posts:
        with undone():
            assert SECRET not in text_of(outsider.post(url, fields, follow=True)), url
            assert rows(theirs.project) == before, (url, fields)


def test_a_viewer_changes_nothing(ours, theirs, member, signed_in):
    """Not even one who is an admin elsewhere, with forms that do work for an admin here."""
    viewer = signed_in("viewer@example.com", {ours.project: "viewer", theirs.project: "admin"})
    admin, addresses = member("admin"), urls(PAGES, ours.samples)
    filled, before, effective = forms(admin, addresses), rows(), set()
    for url, fields in filled:
        with undone():
            response = admin.post(url, fields)
            if rows() != before:
                effective.add(response.resolver_match.url_name)
    assert effective >= {"start", "pause", "stop", "ship", "share", "keys", "members"}

    for url, fields in filled:
        viewer.post(url, fields)
        viewer.get(url, fields)
        assert rows() == before, (url, fields)
    for url in addresses:
        answers(viewer, url)
        assert rows() == before, url


def test_a_viewer_is_shown_no_form_that_would_be_refused(ours, member):
    viewer = member("viewer")
    for url, fields in forms(viewer, urls(PAGES, ours.samples)):
        assert viewer.post(url, fields).status_code != 403, url


@pytest.mark.parametrize(
    ("role", "closed"), [("editor", FOR_ADMINS | FOR_OPERATORS), ("admin", FOR_OPERATORS)]
)
def test_a_role_is_refused_exactly_the_pages_above_it(ours, member, role, closed):
    client, refused = member(role), set()
    for route in PAGES:
        for url in route.urls(ours.samples):
            with undone():
                statuses = {each.status_code for each in answers(client, url, ["GET", "POST"])}
            if 403 in statuses:
                assert statuses == {403}, url
                refused.add(route.name)
    assert refused == closed


@pytest.mark.parametrize("role", ["viewer", "editor", "admin"])
def test_links_lead_to_every_open_page_and_to_no_other(ours, member, role):
    client = member(role)
    linked = browse(client)
    assert [url for url, response in linked.items() if response.status_code >= 400] == []
    whole_pages = {
        route.name
        for route in PAGES
        for response in map(client.get, route.urls(ours.samples))
        if response.status_code == 200 and "<main" in text_of(response)
    }
    assert whole_pages - {each.resolver_match.url_name for each in linked.values()} == set()


def test_an_operator_is_an_admin_of_every_project(theirs, signed_in):
    operator = signed_in("operator@example.com", is_operator=True)
    for url in urls(PAGES, theirs.samples):
        assert operator.get(url).status_code != 403, url
    assert SECRET in operator.get("/p/theirs/members").text


def test_a_key_reaches_only_its_project_and_a_read_key_changes_nothing(ours, theirs):
    def call(secret, method, url):
        headers = {"Authorization": f"Bearer {secret}"}
        body = '{"variant": "b"}' if url.endswith("ship") else "{}"
        return Client().generic(method, url, body, "application/json", headers=headers)

    reader, before = create_key(ours.project, "read", actor="a test")[1], rows()
    for url in urls(API, ours.samples):
        for method in METHODS:
            call(reader, method, url)
    assert rows() == before

    crossed, before = urls(API, theirs.samples), rows(theirs.project)
    assert any(SECRET in text_of(call(theirs.secret, "GET", url)) for url in crossed)
    for url in crossed:
        for method in METHODS:
            assert SECRET not in text_of(call(ours.secret, method, url)), (method, url)
    assert rows(theirs.project) == before


def test_no_page_acts_on_a_form_from_another_site(ours, signed_in):
    operator, careful = (
        signed_in("operator@example.com", is_operator=True),
        Client(enforce_csrf_checks=True),
    )
    careful.cookies, before = operator.cookies, rows()
    for url in urls(PAGES, ours.samples):
        assert careful.post(url).status_code == 403, url
        careful.get(url)
    assert rows() == before


def test_every_page_forbids_inline_and_foreign_code(ours, signed_in):
    operator = signed_in("operator@example.com", is_operator=True)
    for url in [*urls(PAGES, ours.samples), "/api/v1/docs", "/shared/plain", "/nowhere"]:
        policy = operator.get(url)["Content-Security-Policy"]
        assert "default-src 'self'" in policy or "default-src 'none'" in policy, url
        assert "unsafe-" not in policy, url


def test_an_update_after_the_session_ends_reloads_the_page(ours):
    response = Client().get("/p/ours/e/ours-running/", headers={"HX-Request": "true"})
    assert (response.status_code, response["HX-Refresh"]) == (401, "true")
