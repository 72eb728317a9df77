import random

import pytest

from tests.faults.audit import audit
from tests.faults.deployments import Embedded, Production
from tests.faults.trial import FAULTS, draw_faults, run_trial


@pytest.mark.parametrize("kind", [Embedded, Production], ids=["embedded", "production"])
def test_no_fault_loses_or_repeats_an_acknowledged_fact(kind, tmp_path):
    chance = random.Random(7)
    with kind(tmp_path) as deployment:
        faults = draw_faults(kind, len(FAULTS[kind]), chance)
        ledger = run_trial(deployment, faults, chance, rate=150)

        assert audit(deployment, ledger) == {}
        assert ledger.replies["degraded"]
        assert ledger.replies["no reply"]

        with deployment.connect() as connection:
            serial = min(ledger.acknowledged_events)
            connection.execute(f"DELETE FROM experiments_event WHERE value = {serial}000000")
        assert set(audit(deployment, ledger)) == {"events lost", "results that differ", "recount"}
