"""The form for the fields of a `Definition` that have no parts of their own."""

from typing import Any

from django import forms

from dashboard.composer.inputs import NamesField, PinsField, TextField
from dashboard.composer.parts import Part, key_from, text_area, text_input
from dashboard.fields import CountField, MomentField, NumberField, PercentField

MODES = {
    "earn": "Moves traffic to the leader quickly, and loses the fewest conversions.",
    "learn": "Keeps the two best in a close race, to prove a winner and measure its lift.",
    "fixed": "A classic A/B test: the split never moves.",
}


class SettingsPart(Part):
    name = TextField(
        widget=text_input("Such as Checkout button"),
        error_messages={"required": "Name the experiment."},
    )
    key = TextField(
        required=False,
        help_text="What your app calls it.",
        widget=text_input("From the name", spellcheck="false"),
    )
    hypothesis = TextField(
        required=False, widget=text_area("What you expect to happen, and why (optional)")
    )
    owner = TextField(required=False)
    tags = NamesField(required=False, widget=text_input("checkout, wording"))
    mode = forms.ChoiceField(
        choices={mode: mode.title() for mode in MODES}, widget=forms.RadioSelect
    )
    traffic = PercentField(
        label="Share of traffic", help_text="The others see the control and are not counted."
    )
    activation_event = TextField(
        required=False,
        empty_value=None,
        help_text="Count a unit only from this event on. Send it in every variant.",
        widget=text_input("None", list="events", spellcheck="false"),
    )
    browser = forms.BooleanField(
        label="Web pages may ask for it with a browser key",
        required=False,
        help_text="That key is public, so anybody can then read the variants and their payloads.",
    )
    pins = PinsField(
        label="Pins for QA",
        required=False,
        help_text="A line of unit = variant key. They work on a draft, and are never counted.",
        widget=text_area("tester-1 = control", spellcheck="false", **{"class": "code"}),
    )
    segments = NamesField(
        label="Break results down by",
        required=False,
        help_text="Attributes that your app sends, between commas. Recorded from now on.",
        widget=text_input("device, country", spellcheck="false"),
    )
    min_units = CountField(
        label="Units for each variant first",
        help_text="Traffic stays even, and there is no verdict, until then.",
    )
    min_days = NumberField(
        label="Days before a verdict",
        required=False,
        help_text="Left empty: 7, or 0 when the window is an hour or less.",
        widget=text_input("Automatic"),
    )
    starts_at = MomentField(label="Start by itself at", required=False)
    ends_at = MomentField(label="End by itself at", required=False)
    at_end = forms.ChoiceField(
        label="At that end", choices={"stop": "Stop", "ship_leader": "Ship the leader"}
    )
    ship_on = forms.TypedChoiceField(
        label="Ship by itself",
        required=False,
        empty_value=None,
        choices={
            "": "Never",
            "winner": "A proven winner",
            "safe_to_ship": "A variant that is safe to ship",
        },
    )

    def value(self) -> Any:
        typed = self.cleaned_data
        return typed | {"key": typed["key"] or key_from(typed["name"], "experiment")}
