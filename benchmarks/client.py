"""How long `track` keeps the caller, in the Python client.

    python -m benchmarks.client [--events 100000]

The client's sender runs all the while, against a loopback sink in another process, so its share of
the interpreter lock is in the figures. "Burst" calls without a pause; "paced" sleeps a millisecond
between calls, as a busy web process would, so caches are cold. Exits 1 if a target is missed.
"""

import argparse
import json
import multiprocessing
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "clients" / "python"))

from oddson_client import Client

TARGET_MICROSECONDS = 20
received = multiprocessing.Value("q", 0)


class Sink(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        received.value += len(json.loads(body)["events"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"rejected": []}')

    def log_message(self, *arguments):
        pass


def time_calls(client, count, pause):
    microseconds = []
    for number in range(count):
        unit = f"user-{number}"
        started = time.perf_counter_ns()
        client.track("purchase", unit, value=19.9)
        microseconds.append((time.perf_counter_ns() - started) / 1000)
        if pause:
            time.sleep(pause)
    client.flush(60)
    return microseconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=100_000)
    events = parser.parse_args().events
    runs = {"burst": (events, 0), "paced": (events // 20, 0.001)}

    server = HTTPServer(("127.0.0.1", 0), Sink)
    sink = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    sink.start()
    client = Client(f"http://127.0.0.1:{server.server_port}", "key", max_queue=events)

    print("| run | calls | mean µs | median µs | 99th percentile µs |")
    print("| --- | --: | --: | --: | --: |")
    means = []
    for name, (count, pause) in runs.items():
        times = time_calls(client, count, pause)
        means.append(np.mean(times))
        median, slow = np.percentile(times, [50, 99])
        print(f"| {name} | {count:,} | {means[-1]:.1f} | {median:.1f} | {slow:.1f} |")

    sent = sum(count for count, _ in runs.values())
    print(f"\nDelivered {received.value:,} of {sent:,}. Target: mean < {TARGET_MICROSECONDS} µs.")
    return int(max(means) >= TARGET_MICROSECONDS or received.value != sent)


if __name__ == "__main__":
    sys.exit(main())
