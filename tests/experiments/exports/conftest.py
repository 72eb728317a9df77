import csv
import io

import numpy as np
import pyarrow.parquet as pq
import pytest

from experiments.models import Experiment


@pytest.fixture
def fetch(api):
    """The rows of a file from the API, after the jobs have run."""

    def fetch(file, experiment="checkout"):
        api.run_jobs()
        response = api.send("GET", f"/experiments/{experiment}/export/{file}")
        assert response.status_code == 200, response.text
        if file.endswith(".csv"):
            return list(csv.DictReader(io.StringIO(response.text, newline="")))
        return pq.read_table(io.BytesIO(response.content)).to_pylist()

    return fetch


@pytest.fixture
def run_bandit(api):
    """Three variants whose traffic moves while the base rate rises."""

    def run(**fields):
        random = np.random.default_rng(6)
        api.create(variants=("control", "b", "c"), min_units=20, start=False, **fields)
        Experiment.objects.update(variant_salt="seeded")
        api.post("/experiments/checkout/start")
        rates = {"control": 0.15, "b": 0.2, "c": 0.17}
        for wave in range(4):
            served = api.allocate_all(f"u{wave}-{number}" for number in range(300))
            events = [
                {"unit": unit, "event": "purchase", "value": round(random.lognormal(3, 1), 2)}
                for unit, answer in served.items()
                if random.random() < rates[answer["variant"]] * (1 + wave / 4)
            ]
            api.post("/events", {"events": events})
            api.run_jobs()
        assert len(api.send("GET", "/experiments/checkout/export/periods.csv").text.split()) > 6

    return run
