"""The blotter's filters, as they stand in its URL."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone

from madaiops.dashboard.blotter.lines import STATE_LABELS
from madaiops.dashboard.fields import Before, StrictForm
from orders.entry.decisions import LONGEST_KEY
from orders.errors import Invalid
from orders.models import Account, Instrument
from orders.rules import days
from orders.rules.names import LONGEST_NAME
from orders.rules.states import CLOSED_STATES, OPEN_STATES
from orders.rules.terms import find_symbol
from orders.store import search

FROM = f"From ({settings.TIME_ZONE})"
IN_DOUBT = "in_doubt"
GROUPS = {"open": OPEN_STATES, "closed": CLOSED_STATES, IN_DOUBT: ()}


class Choice(forms.ChoiceField):
    """In any case, as people type it into an address."""

    def to_python(self, value: Any) -> str:
        typed = str(value or "").strip()
        known = {str(name).casefold(): str(name) for name, _ in self.widget.choices}
        return known.get(typed.casefold(), typed)

    def bound_data(self, data: Any, initial: Any) -> str:
        """As it was understood, or the field would say All above filtered rows."""
        return self.to_python(data)


class SymbolChoice(Choice):
    """In any spelling."""

    def to_python(self, value: Any) -> str:
        typed = super().to_python(value)
        if typed and not self.valid_value(typed):
            with suppress(Invalid):
                return find_symbol(typed, (each.rules for each in Instrument.objects.all())).symbol
        return typed


class Day(forms.DateField):
    def __init__(self, label: str) -> None:
        widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
        super().__init__(label=label, required=False, input_formats=["%Y-%m-%d"], widget=widget)

    def bound_data(self, data: Any, initial: Any) -> Any:
        """As it was understood: a browser shows 2027-1-5 as no day at all."""
        try:
            return self.to_python(data)
        except forms.ValidationError:
            return data


class FilterForm(StrictForm):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=LONGEST_KEY,
        widget=forms.SearchInput({"placeholder": "Any order or trade id  ( / )"}),
    )
    account = Choice(required=False)
    strategy = forms.CharField(
        required=False,
        max_length=LONGEST_NAME,
        widget=forms.TextInput({"placeholder": "All", "size": 12, "list": "strategies"}),
    )
    symbol = SymbolChoice(required=False)
    state = Choice(
        required=False,
        choices=[
            ("", "All"),
            *((name, name.replace("_", " ").capitalize()) for name in GROUPS),
            *STATE_LABELS.items(),
        ],
    )
    since = Day(FROM)
    until = Day("To")
    before = Before()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.account_ids = dict(Account.objects.values_list("name", "pk"))
        symbols = Instrument.objects.values_list("symbol", flat=True).distinct()
        for name, values in (("account", self.account_ids), ("symbol", symbols)):
            choices = [("", "All"), *((value, value) for value in values)]
            self.fields[name].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> None:
        super().clean()
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")

    def arguments(self) -> dict[str, Any]:
        """What was chosen, as JSON values for `filter_of`."""
        chosen = {
            **self.cleaned_data,
            "account": self.account_ids.get(self.cleaned_data["account"]),
        }
        return {
            name: value.isoformat() if isinstance(value, date) else value
            for name, value in chosen.items()
            if value and name not in ("q", "before")
        }


def filter_of(
    account: int | None = None,
    strategy: str = "",
    symbol: str = "",
    state: str = "",
    since: str = "",
    until: str = "",
) -> search.Filter:
    begins, ends = span_of(since, until)
    return search.Filter(
        account_ids=(account,) if account else None,
        strategy=strategy,
        symbol=symbol,
        states=GROUPS.get(state, (state,)) if state else (),
        in_doubt=state == IN_DOUBT,
        since=begins,
        until=ends,
    )


def span_of(first_day: str, last_day: str) -> tuple[datetime | None, datetime | None]:
    """In the desk's zone. The calendar's own ends have no midnight in every zone, and are open."""
    zone = timezone.get_default_timezone()
    first, last = (date.fromisoformat(day) if day else None for day in (first_day, last_day))
    return (
        days.start_of(first, zone) if first and first > date.min else None,
        days.end_of(last, zone) if last and last < date.max else None,
    )
