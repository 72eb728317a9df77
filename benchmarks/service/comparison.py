"""Oddson's rates beside the yardstick's, taking turns so that both meet the same noise."""

from statistics import mean, median

COLUMNS = """
| work | database | a second | against Unleash proxy | p50 ms | p99 ms | bad replies |
| --- | --- | --: | --: | --: | --: | --: |"""
_WORKS_A_TURN = 3


def compare(subject, unleash, database, works, options):
    """Prints a row for each work, and returns its median ratio to the yardstick.

    Each run is divided by the mean of the yardstick's runs just before and just after it.
    """
    yardstick = [unleash.run(options.seconds)]
    runs, ratios = {name: [] for name in works}, {name: [] for name in works}
    for _ in range(options.runs):
        for start in range(0, len(works), _WORKS_A_TURN):
            turn = list(works)[start : start + _WORKS_A_TURN]
            for name in turn:
                runs[name].append(subject.run(works[name], options.seconds))
                subject.lag()  # The jobs' backlog must not weigh on the next run.
            yardstick.append(unleash.run(options.seconds))
            for name in turn:
                ratios[name].append(runs[name][-1].rate / mean(run.rate for run in yardstick[-2:]))
    print(COLUMNS)
    _row("Unleash proxy", "", yardstick, [1])
    for name in works:
        _row(name, database, runs[name], ratios[name])
    return {name: median(own) for name, own in ratios.items()}


def _row(name, database, runs, ratios):
    rate, p50, p99 = (
        median(getattr(run, figure) for run in runs) for figure in ("rate", "p50_ms", "p99_ms")
    )
    against = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    cells = [name, database, f"{rate:,.0f}", against, f"{p50:.2f}", f"{p99:.1f}"]
    print(f"| {' | '.join(cells)} | {sum(run.bad for run in runs)} |", flush=True)
