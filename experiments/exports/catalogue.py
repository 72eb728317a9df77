"""What can be exported from an experiment, for the page, the API and the command alike."""

from collections.abc import Callable
from dataclasses import dataclass

from experiments.exports import results
from experiments.exports.events import experiment_events
from experiments.exports.formats import Rows
from experiments.exports.units import units
from experiments.models import Experiment
from experiments.problems import Conflict, NotFound
from experiments.services.definitions import reload


@dataclass(frozen=True)
class Dataset:
    description: str
    rows: Callable[[Experiment], Rows]
    needs_facts: bool = False


DATASETS = {
    "summary": Dataset("A row per variant: the counts and probabilities.", results.summary),
    "daily": Dataset("A row per day of exposure and variant.", results.daily),
    "units": Dataset(
        "A row per unit, with its period, propensity, segments and every metric.", units, True
    ),
    "metrics": Dataset("A row per metric and variant.", results.metrics),
    "segments": Dataset("A row per segment and variant.", results.segments),
    "periods": Dataset("The share of traffic that each variant had, and when.", results.periods),
    "events": Dataset("The raw events behind the metrics.", experiment_events, True),
}


def find_dataset(table: str) -> Dataset:
    if table not in DATASETS:
        raise NotFound(f"There is no table {table!r}. Choose from: {', '.join(DATASETS)}.")
    return DATASETS[table]


def select(experiment: Experiment, table: str) -> Rows:
    """Call, and read the rows, inside one `locks.reading()`."""
    dataset, experiment = find_dataset(table), reload(experiment)
    if experiment.sealed and dataset.needs_facts:
        raise Conflict(
            f"This experiment keeps no {table}: it was imported, or is past retention. "
            "Export the summary or the daily counts."
        )
    return dataset.rows(experiment)
