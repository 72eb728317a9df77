"""The server beside Unleash proxy, under wrk. Run it on a machine that does nothing else."""

import argparse
import tempfile

from benchmarks.service import size, works
from benchmarks.service.comparison import compare
from benchmarks.service.peer import Unleash
from benchmarks.service.subject import DATABASES, deployed
from tests.support.processes import Installation

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--database", choices=DATABASES, action="append")
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--seconds", type=int, default=3, help="of each run")
parser.add_argument("--workers", type=int, default=2, help="API processes; the yardstick has 2")
parser.add_argument("--peak-seconds", type=int, default=60, help="0 skips the jobs under load")
parser.add_argument("--units", type=int, default=10_000_000, help="0 skips the full database")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
    size.start_up(installation)

with Unleash() as unleash:
    unleash.warm_up()
    for database in options.database or DATABASES:
        with deployed(database, options.workers) as subject:
            works.prepare(subject)
            ratios = compare(subject, unleash, database, works.WORKS, options)
            if options.peak_seconds:
                size.jobs_under_load(subject, database, options.peak_seconds)
                size.counting(subject, database)
            if options.units:
                size.at_size(subject, unleash, database, ratios, options)
