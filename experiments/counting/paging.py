"""Walks an experiment's assignments in the order of their ids."""

from experiments import storage
from experiments.locks import reading
from experiments.models import Assignment


def assignments_after(experiment_id: int, after: int, limit: int) -> str:
    """A source to select from. Call `storage.page_by_index` first."""
    return f"""(
        SELECT * FROM {Assignment._meta.db_table}
        WHERE {storage.in_order_of("experiment_id", experiment_id)} AND id > {after:d}
        ORDER BY experiment_id, id LIMIT {limit:d}
    ) AS chunk"""


def units_after(experiment_id: int, after: int, limit: int) -> dict[int, str]:
    """Assignment id to unit."""
    source = assignments_after(experiment_id, after, limit)
    with reading():
        storage.page_by_index()
        return dict(storage.select(tuple[int, str], ["id", "unit"], source))
