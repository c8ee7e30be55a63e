from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Any

from django import forms
from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import QueryDict
from django.utils import timezone

from madaiops.dashboard.blotter.filters import FROM, Choice, Day, FilterForm
from madaiops.dashboard.fields import OneOf, Row, StrictForm
from madaiops.reporting import curves, desk
from orders.models import Account, Strategy
from orders.rules.names import LONGEST_NAME

FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2999, 12, 31)


def this_month(given: QueryDict) -> QueryDict:
    """What was given, with the month so far for the days that were not."""
    data, today = given.copy(), timezone.localdate()
    data["until"] = data.get("until") or str(today)
    data["since"] = data.get("since") or f"{data['until'][:7]}-01"
    return data


class MoneyForm(StrictForm):
    """Its `account` is cleaned to the account itself, and its currencies are those with a price."""

    any_account = "All"
    usual_currency = ""

    def __init__(self, data: Mapping[str, Any] | None) -> None:
        super().__init__(data)
        self.accounts = {each.name: each for each in Account.objects.all()}
        if "account" in self.fields:
            self._offer("account", self.any_account, self.accounts)
        if "currency" in self.fields:
            self._offer("currency", self.usual_currency, desk.currencies(self.accounts.values()))

    def _offer(self, name: str, blank: str, values: Iterable[str]) -> None:
        field: Any = self.fields[name]
        field.choices = [*[("", blank)] * bool(blank), *((each, each) for each in values)]
        known = ", ".join(value for value, _ in field.choices if value).replace("%", "%%")
        problem = f"choose one of {known}" if known else "there is none yet"
        field.error_messages |= {"required": problem, "invalid_choice": problem}

    def clean_account(self) -> Account | None:
        return self.accounts.get(self.cleaned_data["account"])

    def clean(self) -> None:
        super().clean()
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")


class BookDay(Day):
    default_validators = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]

    def __init__(self, label: str, required: bool = True) -> None:
        super().__init__(label)
        self.required = required


class CurrencyForm(MoneyForm):
    currency = Choice(required=False)

    def clean_currency(self) -> str:
        return self.cleaned_data["currency"] or settings.DESK_CURRENCY


class CurveForm(CurrencyForm):
    """Of one strategy, one account, or all accounts of one mode."""

    mode = OneOf({each: each for each in desk.MODES}, required=False)
    account = Choice(required=False)
    strategy = Row(Strategy.objects.exclude(name="").select_related("account"), required=False)
    span = OneOf({each: each for each in curves.SPANS})

    def clean(self) -> None:
        super().clean()
        chosen = [name for name in ("mode", "account", "strategy") if self.data.get(name)]
        if len(chosen) != 1:
            raise forms.ValidationError("give one of mode, account and strategy")


class ResultsForm(CurrencyForm):
    account = Choice(required=False)
    strategy = forms.CharField(
        required=False,
        max_length=LONGEST_NAME,
        widget=forms.TextInput({"placeholder": "All", "size": 12}),
    )
    since = BookDay(FROM)
    until = BookDay("To")
    field_order = ["account", "strategy", "since", "until", "currency"]


class OneAccountForm(MoneyForm):
    any_account = "Choose…"
    usual_currency = "The account's"

    account = Choice()


class StrategyResultsForm(MoneyForm):
    usual_currency = OneAccountForm.usual_currency

    since = BookDay(FROM)
    until = BookDay("To")
    currency = Choice(required=False)


class StatementForm(OneAccountForm):
    since = BookDay(FROM)
    until = BookDay("To")
    currency = Choice(required=False)


class LedgerForm(OneAccountForm):
    since = BookDay(FROM, required=False)
    until = BookDay("To", required=False)


class HoldingsForm(OneAccountForm):
    as_of = forms.DateTimeField(
        label=f"As of ({settings.TIME_ZONE})",
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"),
        validators=[
            MinValueValidator(datetime(FIRST_DAY.year, 1, 1, tzinfo=UTC), "This is too long ago."),
            MaxValueValidator(timezone.now, "This is in the future."),
        ],
        error_messages={
            "ambiguous_timezone": "The clocks changed then, so this names no single moment. "
            "Choose another, or add an offset such as -05:00 in the address."
        },
    )
    currency = Choice(required=False)


class FillsForm(FilterForm):
    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(data)
        del self.fields["q"], self.fields["state"]
