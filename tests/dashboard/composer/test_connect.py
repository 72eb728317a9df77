"""The Connect page: its check, its live view and its explanations."""

from django.utils.html import strip_tags

from tests.support.processes import wait_for


def text_of(client, path="", **query):
    response = client.get(f"/p/shop/e/checkout/connect{path}", query)
    assert response.status_code == 200
    text = strip_tags(response.content.decode()).replace("\u2068", "").replace("\u2069", "")
    return " ".join(text.split())


def test_the_check_follows_what_really_arrives(api, viewer):
    api.create(start=False, goal={"event": "purchase", "kind": "value"})
    assert "has not asked for a variant" in text_of(viewer)

    api.allocate("u1")
    api.track("u1", "Purchase")
    wait_for(lambda: "Your app has asked" in text_of(viewer, "/activity"))
    assert "Did you mean “Purchase”?" in text_of(viewer)

    api.track("u1")
    api.results()
    assert "“purchase” has carried no value" in text_of(viewer)
    assert "Everything is in place" not in text_of(viewer)

    api.track("u1", value=20)
    api.results()
    assert "Everything is in place" in text_of(viewer)


def test_a_project_without_a_key_is_told(make, viewer):
    make(browser=True)
    assert "No key for your app yet" in text_of(viewer)
    assert "No site is listed" in text_of(viewer)


def test_the_live_view_says_why_a_call_does_not_count(api, viewer):
    api.create()
    variant = api.allocate("u1")["variant"]
    api.track("stranger")
    api.track_all(range(100), "noise")
    calls = text_of(viewer, "/activity")
    assert f"u1 Allocation {variant} Counted" in calls
    assert "stranger Event purchase Not counted Its unit is not enrolled." in calls


def test_why_names_the_variant_and_enrols_nobody(api, viewer):
    api.create(audience={"rules": [{"attribute": "age", "op": "gte", "value": 18}]})
    variant = api.allocate("u1", attributes={"age": 30})["variant"]
    api.track("u1", value=7.5)
    answer = text_of(viewer, unit="u1")
    assert f"It sees {variant}." in answer
    assert f"when {variant} had 50% of the traffic" in answer
    assert "purchase 7.5 Counted" in answer
    assert "do not match the audience" in text_of(viewer, unit="u2", attributes="age = 17")
    assert "It would see" in text_of(viewer, unit="u2", attributes="age = 18")
    assert api.totals() == (1, 1)


def test_a_unit_that_cannot_exist_is_refused(make, viewer):
    make()
    assert "at most 255 characters" in text_of(viewer, unit="x" * 256)
    assert "Null characters" in text_of(viewer, unit="\0")
