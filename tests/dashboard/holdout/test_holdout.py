import re

import pytest

from experiments.models import Experiment
from tests.support.pages import close_windows, words

PAGE = "/p/shop/holdout"
FORM = {
    "share": "20%",
    "event": "purchase",
    "kind": "conversion",
    "direction": "up",
    "window_hours": "2 days",
}


def test_it_shows_what_a_shipped_variant_has_gained(api, editor):
    editor.post(PAGE, FORM)
    api.run_jobs()
    api.create()
    api.post("/experiments/checkout/ship", {"variant": "b"})
    allocations = api.allocate_all(f"u{number}" for number in range(3000))
    held = [unit for unit, got in allocations.items() if got["reason"] == "holdout"]
    rest = [unit for unit, got in allocations.items() if got["reason"] == "shipped"]
    api.track_all(held[::10] + rest[::4])
    close_windows(api)

    text = words(editor.get(PAGE))
    assert "Proven gain" in text
    assert "20% of units" in text
    assert "checkout Shipped" in text
    lift, in_all = re.search(r"experimenting \+(\d+)%.* In all \+(\d+) ", text).groups()
    assert int(lift) == pytest.approx(150, abs=10)
    assert int(in_all) == pytest.approx(0.15 * len(rest), rel=0.1)


def test_it_is_stopped_from_its_page_and_kept_out_of_the_lists(api, editor):
    editor.post(PAGE, FORM)
    assert "already has a holdout" in words(editor.post(PAGE, FORM))
    holdout = Experiment.objects.get()
    stop = f"/p/shop/e/{holdout.key}/stop"
    assert stop in editor.get(PAGE).text
    assert "held-out units see shipped variants" in words(editor.get(stop))

    text = words(editor.post(stop, {"version": holdout.version}, follow=True))
    assert "The holdout is stopped" in text
    assert "Start a new holdout" in text
    assert "No experiments yet" in words(editor.get("/p/shop/"))
    assert "No experiment has ended yet" in words(editor.get("/p/shop/past"))
    assert "Other holdouts" in words(editor.post(PAGE, FORM, follow=True))


@pytest.mark.parametrize(
    ("wrong", "cure"),
    [({"share": "60"}, "Enter 50% or less"), ({"window_hours": "400 days"}, "8784")],
)
def test_a_wrong_field_starts_nothing(editor, wrong, cure):
    assert cure in words(editor.post(PAGE, FORM | wrong))
    assert not Experiment.objects.exists()


def test_a_viewer_cannot_start_one(viewer):
    assert "An editor can start one" in words(viewer.get(PAGE))
    assert viewer.post(PAGE, FORM).status_code == 403
    assert not Experiment.objects.exists()
