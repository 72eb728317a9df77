"""Merges old buckets into whole days, so that analysis does not slow down with age."""

from dataclasses import replace

from experiments import clock
from experiments.counting.rules import bucket_width, load_rules
from experiments.counting.settlement import counting_lock
from experiments.counting.tallies import Movement, move_tallies, stored_tallies
from experiments.locks import exclusive, writing
from experiments.models import Experiment

_CLOSED_BUCKETS_KEPT = 48
_TALLIES_AT_ONCE = 1000


def thin(experiment: Experiment) -> None:
    """Does nothing until as many buckets can be merged as are kept."""
    window = experiment.goal.window
    width = bucket_width(window)
    margin = _CLOSED_BUCKETS_KEPT * width
    until = (clock.now() - window - margin) // width * width
    started_at = clock.to_micros(experiment.started_at) if experiment.started_at else until
    if experiment.sealed or until - max(experiment.thinned_until, started_at) < margin:
        return
    with exclusive("recount", wait=False) as taken:
        if taken:
            with counting_lock():
                _merge_buckets(experiment.id, until)


def _merge_buckets(experiment_id: int, until: int) -> None:
    rules = load_rules([experiment_id]).get(experiment_id)
    if rules is None or rules.thinned_until >= until:
        return
    thinned = replace(rules, thinned_until=until)
    where = "experiment_id = %s AND segment_id = 0 AND bucket >= %s AND bucket < %s"
    tallies = sorted(stored_tallies(where, experiment_id, rules.thinned_until, until))
    movement, moved, last_bucket = Movement(), 0, None
    for key, sums in tallies:
        if moved >= _TALLIES_AT_ONCE and key.bucket != last_bucket:
            _write(experiment_id, movement, key.bucket)
            movement, moved = Movement(), 0
        movement.add_sums(key, sums, -1)
        movement.add_sums(key._replace(bucket=thinned.bucket(key.bucket)), sums)
        moved, last_bucket = moved + 1, key.bucket
    _write(experiment_id, movement, until)


def _write(experiment_id: int, movement: Movement, thinned_until: int) -> None:
    with writing():
        Experiment.objects.filter(id=experiment_id).update(thinned_until=thinned_until)
        move_tallies(movement.net(admit=False))
