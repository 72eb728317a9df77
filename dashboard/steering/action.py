"""What every steering action is: a form that says what will happen, and then does it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

from django import forms

from bandit import quoted
from dashboard.forms import Form
from experiments.models import Experiment
from experiments.results.document import ResultsDocument
from experiments.results.reading import current_results
from experiments.services import editing

LIVE = Experiment.LIVE
UNFINISHED = (Experiment.Status.DRAFT, *LIVE)
ENDED = (Experiment.Status.STOPPED, Experiment.Status.SHIPPED)


class Action(Form):
    name: ClassVar[str]
    """Of its URL."""
    label: ClassVar[str]
    """On the button that leads to it."""
    title: ClassVar[str]
    button: ClassVar[str]
    statuses: ClassVar[tuple[str, ...]]
    is_dangerous: ClassVar[bool] = False
    edits: ClassVar[tuple[str, ...]] = ()
    """The fields that show and change the experiment's field of the same name."""

    version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(
        self, experiment: Experiment, data: Mapping[str, Any] | None = None, variant: str = ""
    ) -> None:
        initial = {name: getattr(experiment, name) for name in ("version", *self.edits)}
        super().__init__(data, initial=initial | {"variant": variant})
        self.experiment = experiment
        self.prepare()

    @classmethod
    def is_offered(cls, experiment: Experiment) -> bool:
        return experiment.status in cls.statuses and not experiment.is_holdout

    @cached_property
    def results(self) -> ResultsDocument:
        return current_results(self.experiment)

    @property
    def control(self) -> str:
        return quoted(self.experiment.control.name)

    def prepare(self) -> None:
        """Fits the fields to the experiment."""

    def consequences(self) -> Iterator[str]:
        """What will happen to visitors, and to the results."""
        return iter(())

    def warnings(self) -> Iterator[str]:
        return iter(())

    def apply(self, actor: str) -> str:
        """Returns what to tell the person. May raise a `Problem`."""
        raise NotImplementedError

    def save_edits(self, actor: str) -> None:
        edited = [name for name in self.edits if name in self.changed_data]
        editing.edit(self.experiment, {n: self.cleaned_data[n] for n in edited}, actor=actor)
