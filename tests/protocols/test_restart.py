"""Every client keeps working, and counts each event once, while the server is killed."""

import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.support import node
from tests.support.api import Api
from tests.support.processes import ROOT, Process, wait_for

# Each app asks for a variant and sends a tick until the file `stop` appears. It prints what it was
# served, then how many ticks it sent. `ask`, `tick` and `finish` come from its client.
# An app's name is also its experiment, its unit and its event.
PYTHON_APP = """
import pathlib, time
URL, KEY, UNIT = {url!r}, {key!r}, {unit!r}
{client}
sent = 0
while not pathlib.Path({stop!r}).exists():
    print("served", ask(), flush=True)
    tick()
    sent += 1
    time.sleep(0.03)
finish()
print("sent", sent)
"""
NODE_APP = """
import {{ existsSync }} from "node:fs";
const url = "{url}", key = "{key}", unit = "{unit}";
{client}
let sent = 0;
for (; !existsSync("{stop}"); sent++) {{
  console.log("served", await ask());
  tick();
  await new Promise((wake) => setTimeout(wake, 30));
}}
await finish();
console.log("sent", sent);
"""
PAGE_APP = """
const url = "{url}", key = "{key}", unit = "{unit}";
{client}
window.output = "";
(async () => {{
  let sent = 0;
  for (; !window.stopped; sent++) {{
    output += `served ${{await ask()}}\\n`;
    tick();
    await new Promise((wake) => setTimeout(wake, 100));
  }}
  await finish();
  output += `sent ${{sent}}`;
}})();
"""

OUR_PYTHON = """
from oddson_client import Client
oddson = Client(URL, KEY)
ask = lambda: oddson.variant(UNIT, UNIT, fallback="fallback")
tick = lambda: oddson.track(UNIT, UNIT)
finish = lambda: oddson.flush(60)
"""
OFFICIAL_PYTHON = """
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from segment.analytics import Client
api.set_provider(OFREPProvider(URL, headers_factory=lambda: {"X-API-Key": KEY}))
analytics = Client(KEY, host=URL, upload_interval=0.1)
ask = lambda: api.get_client().get_string_value(UNIT, "fallback", EvaluationContext(UNIT))
tick = lambda: analytics.track(UNIT, UNIT)
finish = analytics.shutdown
"""
OUR_JS = """
import { Oddson } from "oddson-client";
const oddson = new Oddson({ url, key, unit });
const ask = () => oddson.variant(unit, { fallback: "fallback" });
const tick = () => oddson.track(unit);
const finish = () => oddson.flush(60000);
"""
OFFICIAL_NODE = """
import { OpenFeature } from "@openfeature/server-sdk";
import { OFREPProvider } from "@openfeature/ofrep-provider";
import { Analytics } from "@segment/analytics-node";
OpenFeature.setProvider(new OFREPProvider({ baseUrl: url, headers: [["X-API-Key", key]] }));
const analytics = new Analytics({ writeKey: key, host: url, maxRetries: 10 });
const ask = () => OpenFeature.getClient().getStringValue(unit, "fallback", { targetingKey: unit });
const tick = () => analytics.track({ userId: unit, event: unit });
const finish = () => analytics.closeAndFlush({ timeout: 90000 });
"""
# This provider serves its last values through an outage, so the page asks it how the call went.
OFFICIAL_WEB = """
import { OpenFeature } from "@openfeature/web-sdk";
import { OFREPWebProvider } from "@openfeature/ofrep-web-provider";
import { Oddson } from "oddson-client";
const options = { baseUrl: url, headers: [["X-API-Key", key]], cacheMode: "disabled" };
const provider = new OFREPWebProvider(options);
await OpenFeature.setProviderAndWait(provider, { targetingKey: unit });
let failed;
provider.events.addHandler("PROVIDER_ERROR", () => (failed = true));
const ask = async () => {
  failed = false;
  await OpenFeature.setContext({ targetingKey: unit, at: Date.now() });
  const value = OpenFeature.getClient().getStringValue(unit, "fallback");
  return failed ? "fallback" : value;
};
const oddson = new Oddson({ url, key, unit, storage: false });
const tick = () => oddson.track(unit);
const finish = () => oddson.flush(60000);
"""
APPS = {
    "our-python": (PYTHON_APP, OUR_PYTHON),
    "official-python": (PYTHON_APP, OFFICIAL_PYTHON),
    "our-node": (NODE_APP, OUR_JS),
    "official-node": (NODE_APP, OFFICIAL_NODE),
    "our-page": (PAGE_APP, OUR_JS),
    "official-page": (PAGE_APP, OFFICIAL_WEB),
}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def test_no_app_fails_and_every_event_counts_once(installation, site, stack, tmp_path):
    server = installation.serve()
    client = stack.enter_context(httpx.Client(base_url=server.url, timeout=30))
    api = Api(client, installation.create_key())
    keys = {PAGE_APP: site.allow(api)}
    stop = tmp_path / "stop"
    pages, processes = {}, {}
    for name, (app, library) in APPS.items():
        api.create(name, goal={"event": name, "kind": "count"}, browser=True)
        api.allocate(name, name)
        key = keys.get(app, api.key)
        code = app.format(url=server.url, key=key, unit=name, stop=str(stop), client=library)
        if app is PAGE_APP:
            pages[name] = site.open_module(code)
            continue
        command, folder = [sys.executable, "-c", code], ROOT / "clients" / "python"
        if app is NODE_APP:
            command, folder = node.command(code), node.PACKAGES
        processes[name] = stack.enter_context(Process(command, tmp_path / name, cwd=folder))

    def printed(name, word):
        output = pages[name].evaluate("output") if name in pages else processes[name].output
        return [line.split()[1] for line in output.splitlines() if line.startswith(f"{word} ")]

    def wait_until_all_get(*variants):
        for name in APPS:
            wait_for(lambda name=name: set(printed(name, "served")[-1:]) & set(variants), 60)

    wait_until_all_get("control", "b")
    for _ in range(2):
        server.kill()
        wait_until_all_get("fallback")
        server.start()
        wait_until_all_get("control", "b")
    stop.touch()
    for page in pages.values():
        page.evaluate("window.stopped = true")

    sent = {name: int(wait_for(lambda name=name: printed(name, "sent"), 120)[0]) for name in APPS}
    assert [process.popen.wait(30) for process in processes.values()] == [0] * len(processes)
    for name in APPS:
        assert set(printed(name, "served")) == {"fallback", api.allocate(name, name)["variant"]}
        # The marker is counted after every tick, so none can still be on its way.
        api.track(name, name)

    def counted():
        return {name: sum(each["total"] for each in api.results(name)["variants"]) for name in APPS}

    wait_for(lambda: all(ticks > sent[name] for name, ticks in counted().items()))
    assert counted() == {name: ticks + 1 for name, ticks in sent.items()}
    installation.run("recount", "--check")
