"""python -m benchmarks.statistics [STUDY ...] [--runs N] [--jobs N] [--upworthy FILE]"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.statistics import claims, traffic
from benchmarks.statistics.bench import Bench
from benchmarks.statistics.scenarios import Upworthy

STUDIES = {
    study.__name__: study
    for study in (
        traffic.regret,
        traffic.sooner,
        traffic.learn,
        traffic.headlines,
        traffic.gains,
        claims.shipping,
        claims.coverage,
        claims.segments,
        claims.sample_ratio,
        claims.false_winners,
    )
}


def main():
    parser = argparse.ArgumentParser(description="Hold Oddson's statistics to their targets.")
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; default: all")
    parser.add_argument("--runs", type=int, default=200, help="runs per cell")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    parser.add_argument("--upworthy", type=Path, help="CSV of the Upworthy Research Archive")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(STUDIES):
        parser.error(f"no such study: {', '.join(sorted(unknown))}")

    upworthy = options.upworthy and Upworthy(options.upworthy)
    if not upworthy:
        print("Without --upworthy, the targets on real tests are left out.")
    # Spawned, the workers are this process's own children, so their time is counted below.
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        bench = Bench(options.runs, upworthy, partial(pool.map, chunksize=10))
        for name in options.studies or STUDIES:
            STUDIES[name](bench)
    used = os.times()
    print(f"\nCPU time: {sum(used[:4]) / 60:.1f} minutes")
    return bool(bench.report.missed)


if __name__ == "__main__":
    sys.exit(main())
