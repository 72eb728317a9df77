from experiments import limits
from experiments.models import Metric
from experiments.segments import breakdowns


def segments(api):
    api.run_jobs()
    return api.get("/experiments/checkout/segments")["attributes"][0]["segments"]


def test_values_past_the_limit_share_other_and_no_unit_is_lost(api, monkeypatch):
    monkeypatch.setattr(limits, "SEGMENT_VALUES", 3)
    api.create(segments=["city"])
    for city, count in [("Oslo", 2), (None, 3), ("other", 1), ("Rome", 4), ("Bern", 5)]:
        api.allocate_all((f"{city}{n}" for n in range(count)), attributes={"city": city})
        api.run_jobs()
    sizes = [(s["value"], sum(v["units"] for v in s["variants"])) for s in segments(api)]
    assert sizes == [("(not set)", 3), ("Oslo", 2), ("other", 1), ("other (the rest)", 9)]


def test_a_real_difference_stands_out_and_a_tiny_segment_does_not(api):
    api.create(mode="fixed", segments=["device"])
    every = {"phone": (10, 2), "desk": (5, 5), "tablet": (5, 5), "watch": (9, 1)}
    for device, size in (("phone", 900), ("desk", 800), ("tablet", 700), ("watch", 12)):
        served = api.allocate_all(
            (f"{device}{n}" for n in range(size)), attributes={"device": device}
        )
        for variant, step in zip(("control", "b"), every[device], strict=True):
            api.track_all([unit for unit in served if served[unit]["variant"] == variant][::step])
    phone, _, _, watch = (segment["variants"][1] for segment in segments(api))
    assert phone["highlighted"]
    assert not watch["highlighted"]


def test_a_metric_added_later_is_filled_in_by_segment(api):
    api.create(segments=["device"])
    api.allocate_all(range(6), attributes={"device": "phone"})
    api.allocate_all(range(6, 10), attributes={"device": "desk"})
    api.track_all([0, 1, 2, 9], "review")
    api.run_jobs()
    api.edit(metrics=[{"event": "review"}])
    api.run_jobs()
    review = Metric.objects.get(event="review")
    [devices] = breakdowns(review.experiment, review)
    found = {each.value: sum(v.conversions for v in each.variants) for each in devices.segments}
    assert found == {"phone": 3, "desk": 1}
