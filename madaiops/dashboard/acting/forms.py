import re
from decimal import Decimal
from typing import Any

from django import forms

from madaiops.dashboard.fields import Row, Text
from madaiops.parsing.order_terms import TermsInput
from madaiops.parsing.reading import amount, position
from orders.audit import Actor
from orders.entry.closing import BY_HAND
from orders.entry.decisions import Decision
from orders.errors import Refusal
from orders.models import Account, Allocation, Order
from orders.rules.brackets import Levels
from orders.rules.names import LONGEST_NAME, clean_name, folded
from orders.store import strategies
from venues.types import OrderType, Side, TimeInForce

EVERYTHING = "all"
# As our own pages print them. A bare "49,000" could also mean 49, and is refused.
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+|,\d{3})", re.ASCII)


class AmountField(forms.CharField):
    widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
    read = staticmethod(amount)

    def clean(self, value: Any) -> Decimal | None:
        if not (text := super().clean(value)):
            return None
        try:
            return self.read(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class PositionField(AmountField):
    widget = forms.TextInput({"autocomplete": "off"})  # A phone's decimal keypad has no minus.
    read = staticmethod(position)


class RefusableForm(forms.Form):
    def refuse(self, refusal: Refusal) -> None:
        """Show a service's refusal at the field that it names."""
        if refusal.field in self.fields:
            self.add_error(refusal.field, refusal.cause)
        else:
            self.add_error(None, str(refusal))


class AccountField(forms.ModelChoiceField):
    def label_from_instance(self, account: Account) -> str:
        mode = "paper" if account.paper else "testnet" if account.testnet else "LIVE"
        return f"{account.name} ({mode})"


class DecisionForm(RefusableForm):
    account = AccountField(
        Account.objects.filter(enabled=True), to_field_name="name", empty_label="Choose…"
    )
    strategy = forms.CharField(
        max_length=LONGEST_NAME, initial=BY_HAND, widget=forms.TextInput({"list": "strategies"})
    )
    symbol = forms.CharField(widget=forms.TextInput({"list": "symbols", "autocomplete": "off"}))

    def clean_strategy(self) -> str:
        typed, account = self.cleaned_data["strategy"], self.cleaned_data.get("account")
        typed = BY_HAND if folded(typed) == BY_HAND else typed
        known = strategies.trading().filter(account=account, folded_name=folded(typed)).first()
        self.is_new_strategy = not known and typed != BY_HAND
        return known.name if known else typed

    def decision(self, actor: Actor, key: str) -> Decision:
        given = self.cleaned_data
        said = TermsInput.model_validate(
            {name: given[name] for name in TermsInput.model_fields if given.get(name, "") != ""}
        )
        closes = given.get("closes", "")
        return Decision(
            given["strategy"],
            said.terms,
            actor,
            idempotency_key=key,
            closes=closes,
            levels=said.levels,
        )


class TicketForm(DecisionForm):
    title = "New order"

    side = forms.ChoiceField(
        required=False, choices=[("", "Choose…"), *((s, s.capitalize()) for s in Side)]
    )
    type = forms.ChoiceField(
        choices=[(each, each.replace("_", " ").capitalize()) for each in OrderType],
        initial=OrderType.LIMIT,
    )
    quantity = AmountField(required=False)
    price = AmountField(required=False, help_text="For a limit or stop limit")
    stop_price = AmountField(required=False, help_text="For a stop or stop limit")
    time_in_force = forms.ChoiceField(
        required=False, choices=[("", "Default"), *((each, each) for each in TimeInForce)]
    )
    stop_loss = AmountField(required=False, help_text="A stop for what it fills")
    take_profit = AmountField(required=False, help_text="A target for what it fills")
    target_position = PositionField(required=False, help_text="In place of side and quantity")
    post_only = forms.BooleanField(required=False)
    reduce_only = forms.BooleanField(required=False, help_text="Passes a pause")
    closes = forms.ChoiceField(required=False, choices=Order.Closes, widget=forms.HiddenInput)

    def clean(self) -> None:
        if not self.data.get("target_position", "").strip():
            for name in ("side", "quantity"):
                if name in self.cleaned_data and not self.cleaned_data[name]:
                    self.add_error(name, self.fields[name].error_messages["required"])


class LevelsForm(RefusableForm):
    stop_loss = AmountField(required=False)
    take_profit = AmountField(required=False)

    def clean(self) -> None:
        if not (self.errors or self.levels):
            self.add_error("stop_loss", "Give a stop loss, a take profit, or both.")

    @property
    def levels(self) -> Levels:
        return Levels(self.cleaned_data["stop_loss"], self.cleaned_data["take_profit"])


class ProtectionForm(LevelsForm, DecisionForm):
    title = "Protect a position"

    quantity = AmountField(required=False, help_text="Leave it empty for all that has no stop")


class AmendForm(RefusableForm):
    quantity = AmountField(
        label="New total quantity",
        required=False,
        help_text="Including all that has executed. Leave it empty to keep the total.",
    )
    price = AmountField(label="New price", required=False, help_text="Leave it empty to keep it.")
    stop_price = AmountField(label="New stop price", required=False, help_text="Only for a stop.")
    reviewed = forms.CharField(required=False, widget=forms.HiddenInput)

    def figures(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("quantity", "price", "stop_price")}


class CloseForm(forms.Form):
    strategy = forms.CharField(required=False)

    def clean_strategy(self) -> str:
        try:
            return self.cleaned_data["strategy"] and clean_name(self.cleaned_data["strategy"], "")
        except Refusal as refusal:
            raise forms.ValidationError(refusal.cause) from None


class FlattenForm(forms.Form):
    reviewed = Text()


class AllocationForm(forms.Form):
    key = forms.CharField(max_length=LONGEST_NAME)
    source = Text()
    target = forms.CharField(required=False)
    quantity = AmountField()
    price = AmountField(required=False)
    note = Text()


class OrderAllocationForm(forms.Form):
    order = Row(Order.objects.all())
    owner = forms.CharField(required=False)


class ReversalForm(forms.Form):
    allocation = Row(Allocation.objects.all())


class StopForm(forms.Form):
    """`scope` is "all", an account's id, or that id, a colon and a strategy."""

    scope = forms.CharField()
    reason = Text()
    keep_stops = forms.BooleanField(required=False)

    def clean_scope(self) -> tuple[Account | None, str]:
        account_id, _, strategy = self.cleaned_data["scope"].partition(":")
        if account_id == EVERYTHING:
            return None, ""
        return Row(Account.objects.all()).clean(account_id), strategy
