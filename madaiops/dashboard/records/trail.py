from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.blotter.filters import FROM, Choice, Day, span_of
from madaiops.dashboard.fields import StrictForm
from madaiops.dashboard.history import HistoryForm, page_of
from madaiops.dashboard.submitting import read_or_404
from orders.models import Account, AuditEntry
from orders.store import log_queries

MOST_CHOICES = 1000


class TrailForm(StrictForm):
    account = Choice(required=False)
    actor = Choice(label="Who", required=False)
    action = Choice(label="Did what", required=False)
    since = Day(FROM)
    until = Day("To")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.account_ids = dict(Account.objects.values_list("name", "pk"))
        known = {
            "account": list(self.account_ids),
            "actor": log_queries.distinct_in_audit_trail("actor", MOST_CHOICES),
            "action": log_queries.distinct_in_audit_trail("action", MOST_CHOICES),
        }
        for name, values in known.items():
            choices = [("", "All"), *((value, value) for value in values)]
            self.fields[name].choices = choices  # type: ignore[attr-defined]

    def entries(self) -> QuerySet[AuditEntry]:
        chosen = self.cleaned_data
        since, until = span_of(*(str(chosen[name] or "") for name in ("since", "until")))
        wanted = {
            "account": self.account_ids.get(chosen["account"]),
            "actor": chosen["actor"],
            "action": chosen["action"],
            "at__gte": since,
            "at__lt": until,
        }
        return AuditEntry.objects.filter(**{name: each for name, each in wanted.items() if each})


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = TrailForm(request.GET)
    if not form.is_valid():
        return render(request, "records/trail.html", {"form": form}, status=400)
    before = read_or_404(HistoryForm(request.GET))["before"] or 0
    found = page_of(form.entries().select_related("account"), by="at", before=before)
    context = {
        "form": form,
        "page": found,
        "entries": [(entry, _details(entry.detail)) for entry in found.items],
        "before": before,
        "query": urlencode({name: each for name, each in form.cleaned_data.items() if each}),
    }
    return render(request, "records/trail.html", context)


def _details(detail: dict[str, Any]) -> list[tuple[str, str]]:
    given = {name: value for name, value in detail.items() if value not in ("", None, {}, [])}
    return [(name.replace("_", " "), _in_words(value)) for name, value in given.items()]


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_in_words(each)}" for name, each in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    return "none" if value is None else str(value)
