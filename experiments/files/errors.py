from collections.abc import Sequence

from experiments.problems import Problem

_LISTED = 20


class FileError(Problem):
    """The file cannot be used. The message names the cause."""


class AmbiguousFileError(FileError):
    """The file can be read in several ways. `option` is the field of `Options` that settles it."""

    def __init__(self, question: str, option: str, choices: Sequence[str]) -> None:
        self.question = question
        self.option = option
        self.choices = list(choices)
        flag = "--" + option.replace("_", "-")
        listed = " or ".join(map(repr, choices[:_LISTED]))
        if len(choices) > _LISTED:
            listed += f" or one of {len(choices) - _LISTED:,} more"
        super().__init__(f"{question} Answer with {flag}: {listed}.")
