from urllib.parse import urlsplit

import requests
from django import forms
from django.conf import settings
from django.core.validators import validate_email

from dashboard.forms import Form
from dashboard.models import Channel

TOPICS = {
    "verdict": "A verdict: a winner, safe to ship, or no difference",
    "guardrail": "A variant is proven to harm a guardrail",
    "health": "A health alarm: the results may be wrong",
}
_LONGEST_ADDRESS = 2000


class ChannelForm(Form):
    kind = forms.ChoiceField(
        label="Send to",
        choices=[
            (Channel.Kind.SLACK, "Slack, or a chat that takes Slack’s incoming webhooks"),
            (Channel.Kind.EMAIL, "Email"),
            (Channel.Kind.WEBHOOK, "A signed webhook, for your own code"),
        ],
        initial=Channel.Kind.SLACK,
        widget=forms.RadioSelect,
    )
    address = forms.CharField(
        max_length=_LONGEST_ADDRESS,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="The webhook’s URL, or an email address.",
    )
    topics = forms.MultipleChoiceField(
        label="When",
        choices=TOPICS.items(),
        initial=list(TOPICS),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )

    def clean_kind(self) -> str:
        kind: str = self.cleaned_data["kind"]
        if kind == Channel.Kind.EMAIL and not settings.SENDS_EMAIL:
            raise forms.ValidationError(
                "Oddson has no mail server yet. Whoever runs it can set ODDSON_EMAIL_URL."
            )
        return kind

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if self.data.get("kind") == Channel.Kind.EMAIL:
            validate_email(address)
            return address.lower()
        try:
            url = requests.Request("POST", address).prepare().url or ""
            usable = urlsplit(url).scheme in ("http", "https") and len(url) <= _LONGEST_ADDRESS
        except ValueError:
            usable = False
        if not usable:
            raise forms.ValidationError("Enter a URL such as https://hooks.example.com/oddson.")
        return url
