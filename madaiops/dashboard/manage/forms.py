from collections.abc import Mapping
from typing import Any

from django import forms

from madaiops.access.models import Role, Token
from madaiops.bots.models import Webhook
from madaiops.dashboard.fields import AccountName, OneOf, Row, Text
from madaiops.dashboard.manage.readiness import STEPS
from madaiops.notifications.models import Channel
from madaiops.parsing.limit_text import limit_as_text, read_limit
from madaiops.parsing.reading import comma_separated
from orders.connectivity.accounts import SWITCHES
from orders.models import Account, Limits
from orders.risk.limit_settings import DESCRIPTIONS


class SymbolsForm(forms.Form):
    symbols = Text()

    def clean_symbols(self) -> list[str]:
        return comma_separated(self.cleaned_data["symbols"])


class KeysForm(forms.Form):
    key = Text()
    secret = Text()
    passphrase = Text()


class AccountForm(SymbolsForm, KeysForm):
    name = Text()
    venue = Text()
    address = Text()
    testnet = forms.BooleanField(required=False)
    watched = forms.BooleanField(required=False)


class SwitchForm(forms.Form):
    switch = OneOf({name: name for name in SWITCHES})
    to = OneOf({"on": "on", "off": "off"}, coerce="on".__eq__)


class StrategyForm(forms.Form):
    strategy = Text()


class WebhookForm(StrategyForm):
    account = AccountName()


class ChosenWebhookForm(forms.Form):
    webhook = Row(Webhook.objects.all())


class TokenForm(StrategyForm):
    name = Text()
    account = AccountName()
    read_only = forms.BooleanField(required=False)


class ChosenTokenForm(forms.Form):
    token = Row(Token.objects.all())


class GapForm(forms.Form):
    account = AccountName()
    step = OneOf({name: name for name in STEPS})


class ChannelChoicesForm(forms.Form):
    accounts = forms.ModelMultipleChoiceField(Account.objects.all(), required=False)
    critical_only = forms.BooleanField(required=False)
    escalation_minutes = forms.IntegerField(required=False, min_value=1, max_value=24 * 60)


class ChannelForm(ChannelChoicesForm):
    name = Text()
    url = Text()


class ChosenChannelForm(forms.Form):
    channel = Row(Channel.objects.all())


class RoleForm(forms.Form):
    role = OneOf(dict(Role.choices), coerce=lambda value: Role(int(value)))


class PasswordForm(forms.Form):
    password = Text()


class UserForm(RoleForm, PasswordForm):
    name = Text()


class CurrentPasswordForm(forms.Form):
    current_password = Text()


class NewPasswordForm(PasswordForm):
    repeated_password = Text()

    def clean(self) -> None:
        if self.cleaned_data["password"] != self.cleaned_data["repeated_password"]:
            raise forms.ValidationError("the two new passwords differ")


class LimitsForm(forms.Form):
    """Each limit comes with what it was when the page was drawn."""

    def __init__(self, data: Mapping[str, Any] | None, limits: Limits) -> None:
        super().__init__(data)
        self.limits = limits

    def was(self, name: str) -> str:
        return self.data.get(f"was_{name}", limit_as_text(getattr(self.limits, name)))

    def typed(self, name: str) -> str:
        return self.data.get(name, self.was(name))

    def changes(self) -> dict[str, Any]:
        """Only what was changed on this form, so that it cannot undo another admin's change."""
        return {
            name: read_limit(name, self.typed(name).strip() or "none")
            for name in DESCRIPTIONS
            if self.typed(name) != self.was(name)
        }
