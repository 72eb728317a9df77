"""Speaks to Oddson's HTTP API as an app would, through any httpx client."""

from tests.support.processes import wait_for


def definition(key="checkout", variants=("control", "b"), **fields):
    listed = [each if isinstance(each, dict) else {"key": each} for each in variants]
    return {"key": key, "variants": listed, "goal": {"event": "purchase"}, **fields}


class Api:
    def __init__(self, client, key):
        self.client, self.key = client, key

    def send(self, method, path, body=None, **options):
        """Returns the response, whatever its status."""
        headers = {"Authorization": f"Bearer {self.key}", **options.pop("headers", {})}
        return self.client.request(method, f"/api/v1{path}", json=body, headers=headers, **options)

    def call(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **parameters):
        return self.call("GET", path, params=parameters)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def with_scope(self, scope):
        return Api(self.client, self.post("/keys", {"scope": scope})["key"])

    def create(self, key="checkout", variants=("control", "b"), *, start=True, **fields):
        return self.post("/experiments", definition(key, variants, start=start, **fields))

    def edit(self, key="checkout", /, **fields):
        return self.call("PATCH", f"/experiments/{key}", fields)

    def allocate(self, unit, experiment="checkout", **fields):
        return self.post("/allocate", {"experiment": experiment, "unit": unit, **fields})

    def allocate_all(self, units, experiment="checkout", **fields):
        """Unit to allocation."""
        units, answers = list(units), []
        for start in range(0, len(units), 1000):
            chunk = units[start : start + 1000]
            requests = [{"experiment": experiment, "unit": unit, **fields} for unit in chunk]
            answers += self.post("/allocate/batch", {"requests": requests})["results"]
        return dict(zip(units, answers, strict=True))

    def track(self, unit, event="purchase", **fields):
        return self.track_all([unit], event, **fields)

    def track_all(self, units, event="purchase", **fields):
        return self.post(
            "/events", {"events": [{"unit": u, "event": event, **fields} for u in units]}
        )

    def identify(self, unit, anonymous):
        return self.post("/identify", {"unit": unit, "anonymous": anonymous})["linked"]

    def results(self, key="checkout"):
        return self.get(f"/experiments/{key}/results")

    def counts(self, key="checkout"):
        """Variant to (units, conversions)."""
        return {v["key"]: (v["units"], v["conversions"]) for v in self.results(key)["variants"]}

    def totals(self, key="checkout"):
        return tuple(map(sum, zip(*self.counts(key).values(), strict=True)))

    def wait_for_totals(self, units, conversions, key="checkout"):
        wait_for(lambda: self.totals(key) == (units, conversions))
