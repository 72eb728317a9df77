from collections.abc import Sequence

from experiments.problems import Problem


class FileError(Problem):
    """The file cannot be used. The message names the cause."""


class AmbiguousFileError(FileError):
    """The file can be read in several ways. `option` is the field of `Options` that settles it."""

    def __init__(self, question: str, option: str, choices: Sequence[str]) -> None:
        self.question = question
        self.option = option
        self.choices = list(choices)
        flag = "--" + option.replace("_", "-")
        super().__init__(f"{question} Answer with {flag}: {' or '.join(map(repr, choices))}.")
