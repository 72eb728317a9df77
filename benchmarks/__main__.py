"""Runs every timed benchmark, one after another. Each also runs alone, and takes --help."""

import subprocess
import sys

for name in ("service", "prob_best", "client", "files"):
    print(f"\n## benchmarks.{name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
