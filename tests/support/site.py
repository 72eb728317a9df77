"""A shop's web site on an origin of its own, and a visitor's browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import node

# Headless Chromium's own user agent is a crawler's.
VISITOR = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36"


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class Site:
    def __init__(self, folder, origin, context):
        self.folder, self.origin, self.context = folder, origin, context
        self.exceptions = []

    def allow(self, api):
        """Lists the site as an origin of the project, and returns a browser key."""
        api.call("PATCH", "/project", {"origins": [self.origin]})
        return api.with_scope("browser").key

    def open(self, html):
        name = f"{len(list(self.folder.iterdir()))}.html"
        (self.folder / name).write_text(f"<!doctype html><meta charset=utf-8><body>{html}")
        page = self.context.new_page()
        page.on("pageerror", lambda error: self.exceptions.append(str(error)))
        page.goto(f"{self.origin}/{name}")
        return page

    def open_module(self, code):
        """Bundles the module with its imports, as an app's build would, and runs it to its end."""
        code += "\nwindow.done = true;"
        bundled = node.tool("esbuild", "--bundle", "--format=esm", input=code)
        assert bundled.returncode == 0, bundled.stderr
        (self.folder / "app.js").write_text(bundled.stdout)
        page = self.open('<script type="module" src="app.js"></script>')
        page.wait_for_function("window.done")
        return page


@pytest.fixture
def site(tmp_path, browser):
    """An uncaught exception in any of its pages fails the test."""
    folder = tmp_path / "site"
    folder.mkdir()
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server,
        browser.new_context(user_agent=VISITOR) as context,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site = Site(folder, f"http://localhost:{server.server_port}", context)
        yield site
        server.shutdown()
        assert not site.exceptions
