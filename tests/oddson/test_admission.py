import asyncio

import httpx
import pytest

from dashboard.data import imports
from dashboard.team.accounts import create_user
from experiments.fastpath.meter import Meter
from oddson import admission

MB = 1024 * 1024


class Reader:
    """Stands in for Django: reads the whole body first, and replies when it is let go."""

    def __init__(self):
        self.read, self.may_reply = 0, asyncio.Event()
        self.may_reply.set()
        self.app = admission.Admission(self, Meter)

    async def __call__(self, scope, receive, send):
        more = True
        while more:
            message = await receive()
            self.read, more = self.read + len(message["body"]), message["more_body"]
        await self.may_reply.wait()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body"})

    async def post(self, path, content=b"", session="none"):
        headers = {"Cookie": f"oddson_session={session}"}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(self.app)) as client:
            return await client.post(f"http://localhost{path}", content=content, headers=headers)


async def without_end():
    while True:
        yield bytes(MB // 4)


@pytest.fixture
def session(transactional_db, client):
    client.force_login(create_user("editor@example.com"))
    return client.session.session_key


@pytest.mark.parametrize("path", ["/accounts/login/", "/api/v1/experiments", "/p/shop/import"])
def test_a_stranger_can_make_django_store_one_megabyte(transactional_db, path):
    django = Reader()
    assert asyncio.run(django.post(path, bytes(MB + 1))).status_code == 413
    assert django.read == 0
    refused = asyncio.run(django.post(path, without_end()))
    assert "over 1 MB" in refused.json()["detail"]
    assert django.read == MB
    assert asyncio.run(django.post(path, bytes(MB))).status_code == 200


def test_somebody_signed_in_can_upload_a_file_up_to_its_limit(session):
    django = Reader()
    assert asyncio.run(django.post("/p/shop/settings", bytes(2 * MB), session)).status_code == 413
    assert asyncio.run(django.post("/p/shop/import", bytes(imports.MAX_BYTES), session)).is_success
    refused = asyncio.run(django.post("/p/shop/import", without_end(), session))
    assert "oddson import" in refused.json()["detail"]


def test_the_excess_of_requests_is_refused_and_later_ones_are_served(monkeypatch):
    monkeypatch.setattr(admission, "AT_ONCE", 3)

    async def crowd():
        django = Reader()
        django.may_reply.clear()
        requests = [asyncio.create_task(django.post("/")) for _ in range(4)]
        assert (await next(asyncio.as_completed(requests))).headers["Retry-After"] == "1"
        django.may_reply.set()
        replies = [*await asyncio.gather(*requests), await django.post("/")]
        return sorted(reply.status_code for reply in replies)

    assert asyncio.run(crowd()) == [200, 200, 200, 200, 503]
