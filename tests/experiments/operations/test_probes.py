import pytest
from prometheus_client.parser import text_string_to_metric_families

from experiments.fastpath import meter
from experiments.operations import vitals

TOKEN = "a token for the metrics"


def scrape(api):
    response = api.client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    return {
        (sample.name.removeprefix("oddson_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(response.raise_for_status().text)
        for sample in family.samples
    }


@pytest.mark.parametrize("configured", ["", TOKEN])
def test_metrics_need_their_own_token(api, settings, configured):
    settings.METRICS_TOKEN = configured
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {api.key}"}):
        assert api.client.get("/metrics", headers=headers).status_code == 401


def test_metrics_count_what_was_sent(api, settings):
    settings.METRICS_TOKEN = TOKEN
    api.create()
    api.allocate("u")
    api.allocate_all(range(50))
    api.send("POST", "/allocate", {})

    seen = scrape(api)
    assert seen["requests_total", "/api/v1/allocate", "200"] == 1
    assert seen["requests_total", "/api/v1/allocate", "422"] == 1
    assert seen["request_seconds_count", "/api/v1/allocate"] == 2
    assert [seen["commit_items_bucket", le] for le in ("1.0", "30.0", "100.0")] == [1, 1, 2]
    assert seen["commit_items_sum",] == seen["facts_waiting",] == 51
    assert seen["counting_lag_seconds",] > seen["jobs_heartbeat_timestamp_seconds",] == 0

    api.run_jobs()
    vitals.beat()
    seen = scrape(api)
    assert seen["jobs_heartbeat_timestamp_seconds",] > seen["counting_lag_seconds",] == 0


def test_the_processes_of_a_server_add_up(tmp_path, monkeypatch):
    monkeypatch.setenv(meter.FOLDER_VARIABLE, str(tmp_path))
    one, other = meter.Meter(), meter.Meter()
    one.commit(2, 0.001)
    other.commit(5, 0.001)
    one.totals()
    assert other.totals()["commit_items_sum",] == one.totals()["commit_items_sum",] == 7
