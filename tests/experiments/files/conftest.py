import pytest

from experiments.files.counts import read_counts
from experiments.files.options import Options
from experiments.files.reading import read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="file.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """The counts in a path, a text or some bytes."""

    def read(source, **given):
        path = save(source) if isinstance(source, str | bytes) else source
        options = Options(**given)
        return read_counts(read_table(path, options), options)

    return read


@pytest.fixture
def totals(read):
    """Each variant's (conversions, units)."""

    def totals(source, **given):
        counts = read(source, **given)
        return {
            name: (
                sum(cell.conversions for cell in counts.cells if cell.variant == index),
                sum(cell.units for cell in counts.cells if cell.variant == index),
            )
            for index, name in enumerate(counts.variants)
        }

    return totals
