from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from experiments.files import events, layout
from experiments.files.options import NO_COLUMN

ROLES = {"results": layout.ROLES, "events": events.ROLES}
# Options whose choices are the file's own words.
PICKED = ("control", "sheet", "experiment", "metric")

_LABELS = {
    "variant": "Variant",
    "units": "Number of units",
    "unit": "Unit id",
    "conversions": "Outcome",
    "value": "Value",
    "date": "Date",
    "period": "Period",
    "closed": "Window closed",
    "event": "Event",
    "id": "Event id",
    "control": "Control",
    "sheet": "Sheet",
    "experiment": "Experiment",
    "metric": "Metric",
    "kind": "Judge by",
    "direction": "Better is",
    "decimal": "Numbers",
    "date_order": "Dates",
    "encoding": "Text encoding",
}
_AUTOMATIC = {"": "Automatic"}
_GOAL = {
    "kind": _AUTOMATIC | {"conversion": "Conversions", "value": "Value per unit"},
    "direction": {"": "Higher", "down": "Lower"},
}
_SPELLING = {
    "decimal": _AUTOMATIC
    | {"point": "1,234.5 (decimal point)", "comma": "1.234,5 (decimal comma)"},
    "date_order": _AUTOMATIC | {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
    "encoding": _AUTOMATIC
    | {
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp932": "Japanese",
        "gb18030": "Chinese, simplified",
        "cp950": "Chinese, traditional",
        "cp949": "Korean",
    },
}


class UploadForm(forms.Form):
    what = forms.ChoiceField(
        label="What is in the file?",
        initial="results",
        widget=forms.RadioSelect,
        choices={
            "results": "The results of a test: a row per variant, per day and variant, or per unit",
            "events": "Offline conversions: unit, event, time and value",
        },
    )
    file = forms.FileField(
        label="File", help_text="CSV, TSV, Excel or Parquet. Nothing is kept until you confirm."
    )


class NamingForm(forms.Form):
    name = forms.CharField(max_length=200, required=False)
    key = forms.CharField(max_length=100, help_text="In its address, and in the API.")


class ReadingForm(forms.Form):
    """How to read the file. Its choices are known only once the file has been tried."""

    def __init__(self, answers: Mapping[str, str]) -> None:
        super().__init__(initial=dict(answers))

    def offer(self, option: str, choices: Mapping[str, str]) -> None:
        self.fields[option] = forms.ChoiceField(
            label=_LABELS[option], choices=choices, required=False
        )

    def offer_columns(self, what: str, names: Sequence[str], found: Mapping[str, str]) -> None:
        for role in ROLES[what]:
            automatic = "Automatic"
            if found and not self.initial.get(role):
                automatic = f"{found[role]} (found)" if role in found else "Not used"
            listed = {name: name for name in names} | {NO_COLUMN: "No such column"}
            self.offer(role, {"": automatic} | listed)

    def offer_picks(self, option: str, choices: Sequence[str], unchosen: str) -> None:
        labels = {choice: "All together" if choice == NO_COLUMN else choice for choice in choices}
        self.offer(option, {"": unchosen} | labels)

    def offer_spelling(self) -> None:
        for option, choices in _SPELLING.items():
            self.offer(option, choices)

    def offer_goal(self, variants: Sequence[str]) -> None:
        found = variants and not self.initial.get("control")
        automatic = {"": f"{variants[0]} (found)"} if found else _AUTOMATIC
        self.offer("control", automatic | {name: name for name in variants})
        for option, choices in _GOAL.items():
            self.offer(option, choices)


def given_answers(posted: Mapping[str, Any], what: str) -> dict[str, str]:
    """Columns and picks are checked against the file; the rest must be among the choices."""
    fixed = _GOAL | _SPELLING
    free = {name: posted.get(name, "") for name in (*ROLES[what], *PICKED)}
    return free | {name: posted[name] for name in fixed if posted.get(name) in fixed[name]}
