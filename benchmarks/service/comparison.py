"""Oddson's rates beside the yardstick's, taking turns so that both meet the same noise."""

from statistics import median

COLUMNS = "| work | database | a second | against Unleash proxy | p50 ms | p99 ms | bad replies |"


def compare(subject, unleash, database, works, options):
    """Prints a row for each work, and returns the median rates."""
    yardstick, runs = [], {name: [] for name in works}
    for _ in range(options.runs):
        yardstick.append(unleash.run(options.seconds))
        for name, work in works.items():
            runs[name].append(subject.run(work, options.seconds))
            subject.lag()  # the jobs' backlog must not weigh on the next run
    peer_rate = median(run.rate for run in yardstick)
    _row("Unleash proxy", "", yardstick, peer_rate)
    return {name: _row(name, database, own, peer_rate) for name, own in runs.items()}


def _row(name, database, runs, peer_rate):
    rate, p50, p99 = (
        median(getattr(run, figure) for run in runs) for figure in ("rate", "p50_ms", "p99_ms")
    )
    bad = sum(run.bad for run in runs)
    cells = [name, database, f"{rate:,.0f}", f"{rate / peer_rate:.2f}x", f"{p50:.2f}", f"{p99:.1f}"]
    print(f"| {' | '.join(cells)} | {bad} |", flush=True)
    return rate
