"""The whole ASGI application inside the test process, with the jobs run on demand."""

import asyncio
import threading
from contextlib import contextmanager

import httpx
from django.core.asgi import get_asgi_application

from experiments import jobs, storage
from experiments.counting.recount import recount
from experiments.fastpath.app import FastPath
from experiments.models import Experiment
from tests.support.api import Api


class Application(httpx.BaseTransport):
    """One API process, on an event loop in a thread."""

    def __init__(self):
        self.app = FastPath(get_asgi_application())
        self._transport = httpx.ASGITransport(self.app)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._to_app, self._from_app = asyncio.Queue(), asyncio.Queue()
        lifespan = self.app({"type": "lifespan"}, self._to_app.get, self._from_app.put)
        asyncio.run_coroutine_threadsafe(lifespan, self._loop)
        self._signal("lifespan.startup")

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def catch_up(self):
        assert self.run(self.app.core.catch_up())

    def handle_request(self, request):
        async def exchange():
            response = await self._transport.handle_async_request(request)
            body = b"".join([part async for part in response.stream])
            return httpx.Response(response.status_code, headers=response.headers, content=body)

        request.read()
        return self.run(exchange())

    def close(self):
        self._signal("lifespan.shutdown")
        self.run(asyncio.sleep(0))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _signal(self, kind):
        self.run(self._to_app.put({"type": kind}))
        self.run(self._from_app.get())


class LocalApi(Api):
    """Its results are always current, since it runs the jobs first."""

    def __init__(self, application, key):
        super().__init__(httpx.Client(transport=application, base_url="http://localhost"), key)
        self.application = application

    def run_jobs(self):
        while jobs.tick():
            pass
        self.application.catch_up()

    def results(self, key="checkout"):
        self.run_jobs()
        return super().results(key)


@contextmanager
def refusing_writes():
    """The database itself fails any write of this thread's."""
    switch = "SET default_transaction_read_only" if storage.is_postgres() else "PRAGMA query_only"
    storage.execute(f"{switch} = on")
    try:
        yield
    finally:
        storage.execute(f"{switch} = off")


def assert_recount_agrees():
    for experiment in Experiment.objects.all():
        found = recount(experiment, repair=False)
        assert not found, found
