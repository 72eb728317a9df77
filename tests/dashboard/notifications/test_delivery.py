import base64
import hmac
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from dashboard.models import Channel, Delivery
from dashboard.notifications import jobs
from experiments.definition import Definition
from experiments.models import Notice
from experiments.services import editing
from experiments.services.projects import create_project
from tests.support.api import definition
from tests.support.pages import close_windows

TOPICS = ["verdict", "guardrail", "health"]


@pytest.fixture(autouse=True)
def _allow_loopback(settings):
    settings.PRIVATE_WEBHOOK_HOSTS = ["127.0.0.1"]


@pytest.fixture
def add(admin):
    def post(address, kind="webhook", topics=TOPICS):
        form = {"kind": kind, "address": address, "topics": topics}
        return admin.post("/p/shop/notifications", form)

    return post


def raise_notice(project, name="Checkout", kind="verdict", text="B wins."):
    key = f"e{project.experiments.count()}"
    editing.create(project, Definition.model_validate(definition(key, name=name)), actor="a test")
    Notice.objects.create(
        experiment=project.experiments.get(key=key), kind=kind, key="k", text=text
    )


def run_job(*, skip_pauses=False):
    if skip_pauses:
        Delivery.objects.update(due_at=timezone.now())
    while jobs.notify():
        pass


def test_a_real_guardrail_is_announced_once_and_signed(add, api, receiver):
    secret = add(f"{receiver.url}/hook", topics=["guardrail"]).context["created"].secret
    api.create(mode="fixed", guardrails=[{"event": "crash", "direction": "down"}])
    answers = api.allocate_all(map(str, range(1000)))
    api.track_all([unit for unit, got in answers.items() if got["variant"] == "b"], "crash")

    for unit in ("late", "later"):
        api.allocate(unit)
        api.run_jobs()
        close_windows(api)
        run_job(skip_pauses=True)

    [request] = receiver.received
    assert request.json["type"] == "experiment.guardrail"
    assert request.json["data"]["url"] == "http://testserver/p/shop/e/checkout/"
    assert "crash" in request.json["data"]["text"]
    signed = "{webhook-id}.{webhook-timestamp}.".format_map(request.headers).encode() + request.body
    mac = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
    assert request.headers["webhook-signature"] == f"v1,{base64.b64encode(mac).decode()}"


def test_a_channel_gets_only_its_projects_topics_from_now_on(add, project, receiver):
    raise_notice(project, text="before")
    run_job()
    add(receiver.url, topics=["health"])
    raise_notice(project, kind="verdict")
    raise_notice(create_project("other", actor="a test"), kind="health")
    raise_notice(project, kind="health", text="wanted")
    run_job()
    assert [request.json["data"]["text"] for request in receiver.received] == ["wanted"]


def test_workers_side_by_side_send_each_message_once(add, project, receiver):
    add(receiver.url)
    for number in range(20):
        raise_notice(project, text=str(number))

    def work(_):
        run_job()
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    texts = [int(request.json["data"]["text"]) for request in receiver.received]
    assert sorted(texts) == list(range(20))


def test_a_failure_is_retried_later_with_the_same_id(add, project, receiver):
    add(receiver.url)
    raise_notice(project)
    receiver.status = 503
    run_job()
    run_job()
    assert len(receiver.received) == 1

    receiver.status = 204
    run_job(skip_pauses=True)
    run_job(skip_pauses=True)
    first, second = receiver.received
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)
    assert Delivery.objects.values_list("state", "error").get() == ("sent", "")


def test_it_gives_up_after_nine_attempts_until_somebody_asks_again(add, admin, project, receiver):
    add(receiver.url)
    raise_notice(project)
    receiver.status = 500
    for _ in range(12):
        run_job(skip_pauses=True)
    assert len(receiver.received) == 9
    assert "It answered 500." in admin.get("/p/shop/notifications").text

    receiver.status = 200
    admin.post(f"/p/shop/deliveries/{Delivery.objects.get(state='failed').id}/retry")
    run_job()
    assert Delivery.objects.get().state == "sent"


def test_a_worker_that_dies_in_mid_attempt_loses_nothing(add, project, receiver, monkeypatch):
    add(receiver.url)
    raise_notice(project)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_attempt", lambda deliveries: None)
        run_job()
    run_job(skip_pauses=True)
    assert len(receiver.received) == 1


def test_a_receiver_that_hangs_holds_up_no_other(add, project, receiver, monkeypatch):
    release = threading.Event()

    def answer(request):
        if request.path == "/slow":
            release.wait(30)
        return 200, {}, {}

    receiver.answer = answer
    monkeypatch.setattr(jobs, "LONGEST_ATTEMPT", timedelta(seconds=2))
    add(f"{receiver.url}/slow")
    add(f"{receiver.url}/quick")
    raise_notice(project)
    run_job()
    release.set()
    outcomes = Delivery.objects.order_by("channel").values_list("state", "error")
    assert list(outcomes) == [("waiting", "It took too long to answer."), ("sent", "")]


@pytest.mark.parametrize("kind", ["webhook", "slack"])
def test_private_addresses_are_refused_by_default(add, project, receiver, settings, kind):
    settings.PRIVATE_WEBHOOK_HOSTS = []
    for host in ("127.0.0.1", "localhost", "2130706433", "127.1"):
        add(f"http://{host}:{receiver.server_port}/", kind)
    raise_notice(project)
    run_job()

    assert receiver.received == []
    outcomes = [(each.state, "private address" in each.error) for each in Delivery.objects.all()]
    assert outcomes == [("failed", True)] * 4


def test_allowing_one_host_allows_no_other_and_no_redirect(add, project, receiver):
    receiver.answer = lambda request: (307, {"Location": f"{receiver.url}/elsewhere"}, {})
    add(f"http://localhost:{receiver.server_port}/not-listed")
    add(f"{receiver.url}/listed")
    raise_notice(project)
    run_job()
    assert [request.path for request in receiver.received] == ["/listed"]
    assert not Delivery.objects.filter(state="sent").exists()


def test_names_cannot_alert_or_link_in_slack(add, project, receiver):
    add(receiver.url, "slack")
    raise_notice(project, "<!channel> & @all 🎲", text="<http://x|B> wins.")
    run_job()
    [request] = receiver.received
    assert request.json["text"].splitlines() == [
        "Verdict: &lt;!channel&gt; &amp; @\u200ball 🎲",
        "&lt;http://x|B&gt; wins.",
        "http://testserver/p/shop/e/e0/",
    ]


def test_an_email_keeps_names_as_text_and_out_of_its_headers(add, project, settings, mailoutbox):
    assert "no mail server" in add("team@example.com", "email").text
    settings.SENDS_EMAIL, settings.BASE_URL = True, "https://oddson.example.com"
    add("team@example.com", "email")
    raise_notice(project, "Größe\nBcc: x@example.com", text='<b> & "B" wins.')
    run_job()

    [email] = mailoutbox
    assert email.recipients() == ["team@example.com"]
    assert email.subject == "[Oddson] Verdict: Größe Bcc: x@example.com"
    assert email.body.startswith('<b> & "B" wins.\n\nhttps://oddson.example.com/p/shop/e/e0/\n')


def test_secrets_are_shown_once_and_stay_out_of_the_logs(add, admin, receiver, caplog):
    created = add(f"{receiver.url}/hush-hush")
    channel = Channel.objects.get()
    assert channel.secret in created.text
    receiver.status = 410
    admin.post(f"/p/shop/notifications/{channel.id}/test")
    run_job()

    assert [request.json["type"] for request in receiver.received] == ["test"]
    assert "Gave up" in caplog.text
    seen = admin.get("/p/shop/notifications").text + admin.get("/p/shop/audit").text + caplog.text
    assert "hush-hush" not in seen
    assert channel.secret not in seen


def test_a_removed_channel_gets_nothing_more(add, admin, project, receiver):
    channel = add(receiver.url).context["created"]
    assert "already" in add(receiver.url).text
    raise_notice(project)
    receiver.status = 500
    run_job()
    admin.post(f"/p/shop/notifications/{channel.id}/remove")
    run_job(skip_pauses=True)
    assert len(receiver.received) == 1


def test_a_wrong_address_is_refused_and_kept(add):
    for address in ("hooks.example.com", "ftp://example.com/", "http://", "http://[x", "a@b.co"):
        page = add(address)
        assert "Enter a URL" in page.text
        assert f'value="{address}"' in page.text
    assert not Channel.objects.exists()
