import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from experiments.models import ApiKey, AuditEntry, Project
from tests.support.api import Api

MARKUP = "<img src=x>\"'🎲 مرحبا"
SETTINGS = {"name": "Shop", "time_zone": "Asia/Tokyo", "origins": "", "retention_days": ""}


def test_an_operator_creates_a_project_from_its_name(operator):
    form = {"name": "Mobile App!", "time_zone": "Europe/Berlin"}
    assert operator.post("/projects/new", form).url == "/p/mobile-app/"
    assert Project.objects.get(key="mobile-app").time_zone == "Europe/Berlin"

    for name, error in [("mobile app", "Another project has"), ("متجر", "Enter a key")]:
        assert error in operator.post("/projects/new", form | {"name": name}).text


def test_settings_are_saved(admin, project):
    origins = "https://Shop.example.com/\r\n\r\nhttp://localhost:3000"
    admin.post("/p/shop/settings", SETTINGS | {"origins": origins})

    project.refresh_from_db()
    assert (project.name, project.time_zone) == ("Shop", "Asia/Tokyo")
    assert project.origins == ["https://shop.example.com", "http://localhost:3000"]


def test_a_wrong_origin_is_pointed_out_and_kept(admin):
    page = admin.post("/p/shop/settings", SETTINGS | {"origins": "https://a.example\nb.example/x"})
    assert "Line 2 must look like" in page.text
    assert "b.example/x" in page.text


def test_only_keeping_less_needs_confirming(admin):
    def saved(days, **extra):
        admin.post("/p/shop/settings", SETTINGS | {"retention_days": days, **extra})
        return Project.objects.get().retention_days

    assert saved("90") is None
    assert saved("90", deletion_confirmed="on") == 90
    assert (saved("30"), saved("365"), saved("")) == (90, 365, None)


def test_a_key_is_shown_once_records_its_use_and_can_be_revoked(admin, api):
    page = admin.post("/p/shop/keys", {"name": "reports", "scope": "read"})
    [secret] = re.findall(r"odd_read_\w{64}", page.text)
    reader, key = Api(api.client, secret), ApiKey.objects.get(name="reports")
    assert "no-store" in page["Cache-Control"]
    assert key.last_used_at is None

    assert reader.get("/project")["key"] == "shop"
    listed = admin.get("/p/shop/keys").text
    assert "Last used" in listed
    assert secret not in listed + admin.get("/p/shop/audit").text

    admin.post(f"/p/shop/keys/{key.id}/revoke")
    assert reader.send("GET", "/project").status_code == 401


def test_erasure_shows_what_will_go_and_then_removes_only_that(admin, api):
    api.create()
    api.allocate_all(["cookie-1", "other"])
    api.identify("ada", "cookie-1")
    api.track_all(["ada", "other"])
    assert api.totals() == (2, 2)

    stored = admin.post("/p/shop/erase", {"unit": "ada"}).context["stored"]
    assert (set(stored["ids"]), stored["assignments"], stored["events"]) == (
        {"ada", "cookie-1"},
        1,
        1,
    )
    assert api.totals() == (2, 2)

    done = admin.post("/p/shop/erase", {"unit": "ada", "confirmed": ""})
    assert "Erased 1 assignment and 1 event, under 2 ids." in done.text
    assert api.totals() == (1, 1)
    assert "cookie-1" not in admin.get("/p/shop/audit").text


def test_the_activity_names_people_and_keys_in_the_projects_time_zone(admin, viewer, api):
    api.create()
    api.edit(name="Checkout flow")
    admin.post("/p/shop/settings", SETTINGS)
    AuditEntry.objects.update(at="2026-03-01T23:30:00Z")

    page = viewer.get("/p/shop/audit").text
    for expected in (
        "admin@example.com",
        "key admin (odd_admin_",
        "Asia/Tokyo",
        "2 Mar 2026, 08:30",
    ):
        assert expected in page
    found = viewer.get("/p/shop/audit", {"q": "ADMIN@"}).context["entries"]
    assert [entry.action for entry, _ in found] == ["project_edited"]


def test_the_activity_pages_through_everything_in_constant_queries(viewer, project):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            viewer.get("/p/shop/audit")
        return len(captured)

    few, seen, older = queries(), [], ""
    AuditEntry.objects.bulk_create(AuditEntry(project=project, summary=n) for n in range(120))
    while older is not None:
        context = viewer.get("/p/shop/audit", {"before": older}).context
        seen, older = seen + [entry.id for entry, _ in context["entries"]], context["older"]

    assert seen == list(project.audit.order_by("-id").values_list("id", flat=True))
    assert queries() == few


@pytest.mark.parametrize("query", ["before=x", "before=1" + "0" * 30, "q=%00"])
def test_a_mangled_search_shows_the_first_page(viewer, query):
    assert "Created the project" in viewer.get(f"/p/shop/audit?{query}").text


def test_a_shared_link_shows_one_page_until_it_is_revoked(editor, api, client):
    api.create(name="Checkout flow", owner="ada@example.com")
    api.create("other", name="Something else")
    api.allocate_all(map(str, range(20)))
    api.run_jobs()

    def share():
        page = editor.post("/p/shop/e/checkout/share", follow=True)
        return re.search(r"http://testserver/shared/[\w-]{32}", page.text)[0]

    link = share()
    page = client.get(link)
    assert "Checkout flow" in page.text
    assert not re.search(r"Something else|@example\.com|/p/shop|<form", page.text)
    assert share() == link

    editor.post("/p/shop/e/checkout/unshare")
    assert client.get(link).status_code == 404
    assert share() != link


def test_names_stay_text(operator, api, client):
    api.create(name=MARKUP)
    operator.post("/p/shop/settings", SETTINGS | {"name": MARKUP})
    operator.post("/p/shop/e/checkout/share")
    invited = operator.post("/p/shop/members", {"email": "a@example.com", "role": "viewer"})
    pages = [
        client.get(invited.context["invited"]["link"]),
        operator.post("/p/shop/keys", {"name": MARKUP, "scope": "read"}),
        operator.post("/p/shop/erase", {"unit": MARKUP}),
        *(operator.get(f"/p/shop/{page}") for page in ("settings", "audit", "e/checkout/share")),
    ]
    for page in pages:
        assert "<img src=x>" not in page.text
        assert "&lt;img src=x&gt;&quot;&#x27;🎲 مرحبا" in page.text
