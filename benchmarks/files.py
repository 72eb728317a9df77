"""Export and analysis at size: `python -m benchmarks.files [--units 10000000] [--rows 1000000]`.

Times are of whole commands, start-up included, and memory is the process's peak resident size.
Every export is read back and checked against what was stored.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import duckdb
import httpx
import numpy as np
import psycopg

from tests.support.api import Api
from tests.support.processes import ODDSON, ROOT, Installation, Postgres

CONVERTS_EVERY = 20

# Facts go in by SQL, since ten million requests would take longer than all the rest.
FILL = """
INSERT INTO experiments_assignment
    (project_id, experiment_id, unit, variant_id, period_id, assigned_at, exposed_at, segments)
WITH RECURSIVE numbers(n) AS (
    SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {units}
)
SELECT 1, 1, 'visitor-' || (1000000000000 + n), 1 + n % 3, 1, {start} + n * {step},
    {start} + n * {step}, '{{"country":"country-' || (n % 23) || '"}}'
FROM numbers;
INSERT INTO experiments_outcome (assignment_id, metric_id, converted_at, value)
SELECT own.id, metric.id, exposed_at + 60000000,
    CASE kind WHEN 'value' THEN 19900000 ELSE 1000000 END
FROM experiments_assignment AS own, experiments_metric AS metric WHERE own.id % {every} = 0;
"""


def measure(installation, *words, refused=False):
    """Seconds, peak megabytes and output of one command."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        command = [*ODDSON, *map(str, words)]
        process = subprocess.Popen(
            command, env=installation.environment, cwd=ROOT, stdout=out, stderr=err
        )
        peak = 0
        # The usage that wait4 reports would include this process's own size at the fork.
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        out.seek(0), err.seek(0)
        assert bool(process.returncode) == refused, err.read()
        return seconds, peak, (err if refused else out).read()


def peak_megabytes(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def fill(installation, units):
    key = installation.create_key()
    server = installation.serve()
    with httpx.Client(base_url=server.url) as client:
        api = Api(client, key)
        metrics = [{"event": "purchase", "kind": "value"}]
        api.create(variants=("control", "b", "c"), metrics=metrics, segments=["country"])
        api.create("live")
    server.stop()
    span = 28 * 86_400 * 10**6
    start = time.time_ns() // 1000 - span
    sql = FILL.format(units=units, start=start, step=span // units, every=CONVERTS_EVERY)
    if url := installation.environment["DATABASE_URL"]:
        with psycopg.connect(url, autocommit=True) as database:
            database.execute(sql)
            database.execute("VACUUM ANALYZE")
    else:
        with closing(sqlite3.connect(installation.folder / "data/oddson.sqlite3")) as database:
            database.executescript(sql)
    return key


def report_export(label, path, units, seconds, megabytes):
    [found] = duckdb.sql(f"SELECT count(*), count_if(converted) FROM '{path}'").fetchall()
    assert found == (units, units // CONVERTS_EVERY), found
    path.unlink()
    print(f"{label:34}{units / seconds:>12,.0f} rows/s {seconds:7.1f} s {megabytes:6.0f} MB")


def allocation_times(api, label, until):
    times = []
    while not until():
        began = time.perf_counter()
        assert api.allocate(f"{label}-{len(times)}", "live")["reason"] == "assigned"
        times.append(time.perf_counter() - began)
        time.sleep(0.01)
    median, slow = np.percentile(times, [50, 99]) * 1000
    return f"  allocation {label}: median {median:.1f} ms, 99th percentile {slow:.1f} ms"


def export_over_http(installation, key, name, units):
    server, path = installation.serve("--workers", "1"), installation.folder / "served.csv"

    def download():
        began, headers = time.perf_counter(), {"Authorization": f"Bearer {key}"}
        url = f"{server.url}/api/v1/experiments/checkout/export/units.csv"
        with (
            httpx.stream("GET", url, headers=headers, timeout=60) as reply,
            path.open("wb") as file,
        ):
            file.writelines(reply.raise_for_status().iter_raw())
        return time.perf_counter() - began

    with httpx.Client(base_url=server.url) as client, ThreadPoolExecutor() as threads:
        api, calm_until = Api(client, key), time.monotonic() + 3
        before = allocation_times(api, "before", lambda: time.monotonic() > calm_until)
        running = threads.submit(download)
        during = allocation_times(api, "meanwhile", running.done)
    megabytes = peak_megabytes(server.popen.pid)
    server.stop()
    report_export(f"{name}, CSV over HTTP", path, units, running.result(), megabytes)
    print(before, during, sep="\n")


def benchmark_exports(name, units):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).create_database() if name == "postgresql" else ""
        settings = {"DATABASE_URL": url, "ODDSON_DATABASE_PATIENCE_MS": "10000"}
        installation = stack.enter_context(Installation(folder, **settings))
        key = fill(installation, units)
        for file in ("units.csv", "units.parquet"):
            words = ("export", "--project", "shop", "checkout", file, "-o", folder / file)
            seconds, megabytes, _ = measure(installation, *words)
            report_export(f"{name}, {file}", folder / file, units, seconds, megabytes)
        export_over_http(installation, key, name, units)


def benchmark_analysis(rows):
    table = f"""
        SELECT 'visitor-' || hash(n) AS user_id, ['control', 'b', 'c'][1 + n % 3] AS variant,
            timestamp '2026-03-01' + to_seconds(n * 28 * 86400 // {rows}) AS time,
            n % {CONVERTS_EVERY} = 0 AS converted, converted::int * (n % 9973) / 100 AS revenue
        FROM range(1, {rows} + 1) AS numbers(n)"""
    files = {
        "units.csv": "",
        "units.parquet": "",
        "spelled.csv": "(DELIMITER ';', TIMESTAMPFORMAT '%d/%m/%Y %H:%M:%S')",
    }
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
        for name, options in files.items():
            duckdb.sql(f"COPY ({table}) TO '{folder}/{name}' {options}")
            seconds, megabytes, out = measure(installation, "analyze", f"{folder}/{name}", "--json")
            variants = json.loads(out)["variants"]
            found = [sum(each[count] for each in variants) for count in ("units", "conversions")]
            assert found == [rows, rows // CONVERTS_EVERY], found
            print(f"{'analyze ' + name:34}{rows:>12,} rows   {seconds:7.1f} s {megabytes:6.0f} MB")
        for path in oversized_files(Path(folder)):
            seconds, megabytes, err = measure(installation, "analyze", path, refused=True)
            assert "the limit is" in err, err
            print(f"{'refuse ' + path.name:54}{seconds:7.1f} s {megabytes:6.0f} MB")


def oversized_files(folder):
    (folder / "huge.csv").touch()
    os.truncate(folder / "huge.csv", 10**9)
    with (
        zipfile.ZipFile(folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        sheet.writelines(b" " * 10**6 for _ in range(600))
    return folder / "huge.csv", folder / "packed.xlsx"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_000_000, help="to export; 0 skips it")
    parser.add_argument("--rows", type=int, default=1_000_000, help="to analyze; 0 skips it")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="by default both")
    options = parser.parse_args()
    if options.units:
        for name in [options.database] if options.database else ["sqlite", "postgresql"]:
            benchmark_exports(name, options.units)
    if options.rows:
        benchmark_analysis(options.rows)


if __name__ == "__main__":
    main()
