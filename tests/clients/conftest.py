import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.site import site  # noqa: F401


class Stub(ThreadingHTTPServer):
    """Stands in for Oddson where a test needs a failure that the real server will not give."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.events = []
        self.links = []
        self.faults = deque()
        self.lasting_fault = None
        self.released = threading.Event()

    def bodies(self, path):
        return [body for seen, body in self.requests if seen == path]

    def answer(self, path, body):
        if path == "events":
            self.events += [event for event in body["events"] if event["event"] != "bad"]
            rejected = [
                {"index": index, "detail": "event is bad"}
                for index, event in enumerate(body["events"])
                if event["event"] == "bad"
            ]
            return {"accepted": len(body["events"]) - len(rejected), "rejected": rejected}
        if path == "identify":
            self.links.append(body)
            return {"linked": True}
        if path == "allocate/batch":
            return {"results": [self.answer("allocate", request) for request in body["requests"]]}
        if body["unit"] == "":
            return {"experiment": body["experiment"], "error": {"status": 422, "detail": "empty"}}
        served = {"variant": "b", "payload": {"n": 1}, "enrolled": True, "reason": "assigned"}
        return {"experiment": body["experiment"], **served}

    def wait_for(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.requests
            time.sleep(0.01)

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        stub = self.server
        data = self.rfile.read(int(self.headers["Content-Length"]))
        path, body = self.path.partition("?")[0].removeprefix("/api/v1/"), json.loads(data)
        stub.requests.append((path, body))
        fault = stub.faults.popleft() if stub.faults else stub.lasting_fault
        if len(data) > 1_000_000 or len(body.get("events", body.get("requests", []))) > 1000:
            fault = 413
        if fault == "hang":
            stub.released.wait(30)
        if fault in ("hang", "hang up"):
            self.close_connection = True
        elif fault == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n")
            while not stub.released.wait(0.05):
                self.wfile.write(b" ")
            self.close_connection = True
        elif fault == "html":
            self.reply(200, "<html>Sign in to this network</html>")
        elif fault == "proxy 404":
            self.reply(404, "404 page not found")
        elif fault:
            self.reply(fault, json.dumps({"status": fault, "detail": "said the stub"}))
        else:
            self.reply(200, json.dumps(stub.answer(path, body)))

    def reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Access-Control-Allow-Origin", "*")
        if status == 429:
            self.send_header("Retry-After", "60")
        if status == 302:
            self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stub():
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(params=["hang", "hang up", "drip", "html", "proxy 404", 302, 401, 404, 429, 503])
def any_fault(request):
    return request.param


@pytest.fixture(params=["hang up", "html", "proxy 404", 302, 500, 503])
def passing_fault(request):
    return request.param


@pytest.fixture
def app_environment(live, monkeypatch):
    monkeypatch.setenv("ODDSON_URL", live.url)
    monkeypatch.setenv("ODDSON_KEY", live.with_scope("server").key)
    monkeypatch.setenv("ODDSON_MANAGE_KEY", live.with_scope("manage").key)
