from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django import forms

from madaiops.dashboard.acting.forms import AmountField
from madaiops.dashboard.fields import AccountName, OneOf, Row, Text
from madaiops.dashboard.history import HistoryForm
from orders.models import Account, Pause
from reconciliation.incidents import breaks
from reconciliation.models import Announcement, Finding, ResumeRequest

LIFETIMES = {1: "1 hour", 4: "4 hours", 24: "1 day", 72: "3 days", 168: "7 days"}
HOURS = (12, 24, 72)  # How far the handover looks back.


class Ids(forms.Field):
    """From several boxes, or from one value with spaces between."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        one = forms.IntegerField(min_value=1)
        return [one.clean(each) for each in " ".join(value or ()).split()]


class NoteForm(forms.Form):
    note = Text()


class Revisions(forms.Field):
    """As `Ids`, but each is an alert's id and the revision that was shown, such as "17:2"."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> dict[int, int]:
        one = forms.IntegerField(min_value=1)
        pairs = [each.partition(":") for each in " ".join(value or ()).split()]
        return {one.clean(alert_id): one.clean(revision or 1) for alert_id, _, revision in pairs}


class AcknowledgeForm(NoteForm):
    these = Revisions(required=False)
    ticked = Revisions(required=False)

    def clean(self) -> None:
        """The button that was pressed names its alerts, or else the ticked boxes do."""
        given = self.cleaned_data
        given["seen"] = given.get("these") or given.get("ticked")
        if not given["seen"]:
            raise forms.ValidationError("tick at least one alert")


class ResolveForm(NoteForm):
    verdict = OneOf({each.value: each.value for each in breaks.CLASSES})


class AssignForm(NoteForm):
    strategy = Text()


class BreaksForm(forms.Form):
    breaks = Ids(error_messages={"required": "tick at least one"})

    def __init__(self, data: Mapping[str, Any], account: Account) -> None:
        super().__init__(data)
        self.account = account

    def clean_breaks(self) -> list[Finding]:
        ticked = set(self.cleaned_data["breaks"])
        found = list(self.account.findings.filter(kind=Finding.Kind.BREAK, pk__in=ticked))
        if len(found) < len(ticked):
            raise forms.ValidationError(f"not all of those are breaks of {self.account}")
        return found


class ResolveTogetherForm(BreaksForm, ResolveForm):
    pass


class AssignTogetherForm(BreaksForm, AssignForm):
    pass


class AnnounceForm(NoteForm):
    account = AccountName()
    direction = OneOf({"out": "out", "in": "in"})
    asset = Text()
    amount = AmountField()
    expiry = OneOf(LIFETIMES, coerce=lambda hours: timedelta(hours=int(hours)))


class WithdrawForm(forms.Form):
    announcement = Row(Announcement.objects.all())


class HandoverForm(forms.Form):
    hours = OneOf({each: each for each in HOURS}, coerce=int, required=False)


class DoubtForm(NoteForm):
    # A decision holds only for the attempt that the operator was looking at.
    attempts = forms.IntegerField(required=False)


class LinkForm(DoubtForm):
    venue_order_id = Text()


class AbsentForm(DoubtForm):
    then = Text()

    def clean(self) -> None:
        if self.cleaned_data["then"] not in ("drop", "resend"):
            raise forms.ValidationError("choose whether to drop the order or send it again")


class CheckForm(forms.Form):
    account = AccountName()


class ResumeForm(forms.Form):
    pause = Row(Pause.objects.select_related("account"))
    reason = Text()


class DeclineForm(NoteForm):
    request = Row(ResumeRequest.objects.all())


class FindingsForm(HistoryForm):
    account = AccountName(required=False)
    kind = OneOf({each: each for each in Finding.Kind.values}, required=False)
