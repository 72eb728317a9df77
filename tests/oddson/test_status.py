from datetime import timedelta

import time_machine
from django.utils import timezone

from dashboard.team.accounts import create_user
from experiments.operations import vitals


def test_only_operators_see_the_status(database, client):
    assert client.get("/status").status_code == 302
    client.force_login(create_user("member@example.com"))
    assert client.get("/status").status_code == 403


def test_the_status_says_when_the_jobs_have_stopped(api, client):
    client.force_login(create_user("operator@example.com", is_operator=True))
    api.create()
    api.allocate_all(range(3))
    vitals.beat()
    with time_machine.travel(timezone.now() + timedelta(minutes=5)):
        page = client.get("/status").text
        assert "needs your attention" in page
        assert "They last reported 5 minutes ago." in page
        assert "Facts waiting: 3, the oldest for 5 minutes." in page

        api.run_jobs()
        vitals.beat()
        page = client.get("/status").text
        assert "Every fact is counted." in page
        assert "Nothing is lost meanwhile" not in page
