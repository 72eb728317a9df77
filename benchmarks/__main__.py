"""Runs every timed benchmark, one after another. Each also runs alone, and takes --help."""

import subprocess
import sys

statuses = []
for name in ("service", "prob_best", "client", "files"):
    print(f"\n## benchmarks.{name}\n", flush=True)
    statuses.append(subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]))
sys.exit(any(statuses))
