from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib.auth.password_validation import validate_password

from dashboard.fields import CountField
from dashboard.forms import Form
from dashboard.models import Role
from experiments import limits
from experiments.models import Scope

ROLES = [
    (Role.VIEWER, "Viewer: reads results and exports them"),
    (Role.EDITOR, "Editor: also creates, steers and ships experiments"),
    (Role.ADMIN, "Admin: also manages people, keys and settings"),
]
SCOPES = [
    (Scope.SERVER, "Server: allocates and sends events from your backend"),
    (Scope.BROWSER, "Browser: the same from your sites; safe to put in a page"),
    (Scope.READ, "Read: results and exports"),
    (Scope.MANAGE, "Manage: experiments and their results"),
    (Scope.ADMIN, "Admin: everything, including keys and erasure"),
]


class PasswordForm(Form):
    password = forms.CharField(
        label="Choose a password",
        strip=False,
        max_length=1000,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 10 characters.",
    )


class FirstAdminForm(PasswordForm):
    email = forms.EmailField(
        max_length=254, widget=forms.EmailInput({"autocomplete": "username", "autofocus": True})
    )
    field_order = ["email"]


def _zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(available_timezones() | {"UTC"})]


class _ProjectForm(Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"dir": "auto"}))
    time_zone = forms.ChoiceField(
        choices=_zones(), initial="UTC", help_text="Dates and daily figures follow it."
    )


class NewProjectForm(_ProjectForm):
    key = forms.SlugField(
        required=False,
        max_length=64,
        help_text="Used in addresses, and never changes. Leave empty to make one from the name.",
    )
    field_order = ["name", "key"]


class SettingsForm(_ProjectForm):
    origins = forms.CharField(
        label="Sites that may use a browser key",
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "https://shop.example.com"}),
        help_text="One on each line, with no path.",
    )
    retention_days = CountField(
        label="Keep raw data for",
        required=False,
        min_value=1,
        max_value=36_500,
        help_text="Assignments and events are deleted this long after their experiment ends. "
        "Results stay. Leave empty to keep everything.",
    )
    deletion_confirmed = forms.BooleanField(
        label="Delete older assignments and events for good", required=False
    )

    def clean_origins(self) -> list[str]:
        return [line for line in self.cleaned_data["origins"].splitlines() if line.strip()]

    def clean(self) -> dict[str, Any]:
        old, new = self.initial["retention_days"], self.cleaned_data.get("retention_days")
        confirmed = self.cleaned_data.pop("deletion_confirmed")
        if new and (old is None or new < old) and not confirmed:
            self.add_error("deletion_confirmed", "This cannot be undone. Tick the box to go on.")
        return self.cleaned_data


class RoleForm(Form):
    role = forms.ChoiceField(choices=ROLES, initial=Role.EDITOR, widget=forms.RadioSelect)


class InvitationForm(RoleForm):
    email = forms.EmailField(max_length=254)
    field_order = ["email"]


class KeyForm(Form):
    name = forms.CharField(
        max_length=200,
        widget=forms.TextInput({"dir": "auto"}),
        help_text="Where it will be used, such as “checkout service”.",
    )
    scope = forms.ChoiceField(choices=SCOPES, initial=Scope.SERVER, widget=forms.RadioSelect)


class ErasureForm(Form):
    unit = forms.CharField(
        label="The person’s id",
        strip=False,
        max_length=limits.ID_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="Exactly as your app sends it: a user id or an anonymous id.",
    )


class AuditSearchForm(Form):
    q = forms.CharField(required=False, max_length=200)
    before = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)
