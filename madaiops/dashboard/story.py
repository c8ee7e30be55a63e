"""One order's story: what it is now, and every entry of its log in plain words."""

import json
from collections import defaultdict
from decimal import Decimal
from itertools import accumulate
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard import plots
from madaiops.dashboard.blotter.lines import STATE_LABELS, cells
from madaiops.dashboard.family import family_of
from madaiops.dashboard.formats import amount
from madaiops.dashboard.live import region
from orders.entry import cancels
from orders.entry.amends import check_amendable
from orders.errors import Refusal
from orders.models import Fill, LogEntry, Order
from orders.rules.events import Kind, Verdict
from orders.store.journal import Journal
from orders.store.snapshots import one_snapshot

PAGE = 200

# Each is filled in from the entry's data. Its `reason` is shown beside it.
HEADLINES = {
    Kind.DECIDED: "Decision recorded",
    Kind.ADOPTED: "Found at the venue and adopted",
    Kind.RECLAIMED: "Its decision came again: it belongs to strategy {strategy}",
    Kind.MERGED: "Merged into order {merged_into}",
    Kind.BOUND: "Reduce-only for its strategy from now on",
    Kind.RESIZED: "Cut by the venue",
    Kind.RESTATED: "Worked out again",
    Kind.BRACKET_MOVED: "Bracket moved: stop loss {stop_loss}, take profit {take_profit}",
    Kind.REPEATED: "The same decision came again; no new order",
    Kind.HELD: "Held",
    Kind.ATTEMPTED: "Sent to the venue",
    Kind.NOT_EXECUTED: "Attempt {attempt} surely did not execute",
    Kind.REFUSED: "The venue refused attempt {attempt}",
    Kind.UNANSWERED: "Attempt {attempt} has no clear answer",
    Kind.LOOKED_UP: "Looked up: {result}",
    Kind.HEARD: "The stream tells of a change, and calls it {status}",
    Kind.DENIED: "The venue denies having the order",
    Kind.UNREADABLE: "The venue's word on it could not be read",
    Kind.VANISHED: "Taken as ended, since the venue no longer has it",
    Kind.RESEND_ALLOWED: "Safe to send again under the same id",
    Kind.ABSENT: "Attempt {attempt} is not at the venue",
    Kind.DOUBT_ACCEPTED: "Doubt accepted at its worst case",
    Kind.RESTORED: "Restored from a backup",
    Kind.CLOCK_SET_BACK: "Our clock was set back",
    Kind.TOO_OLD: "Too old to send",
    Kind.BLOCKED: "Blocked before sending",
    Kind.WITHDRAWN: "Withdrawn",
    Kind.CANCEL_ASKED: "Cancel requested",
    Kind.CANCEL_ANSWERED: "Reply to the cancel: {result}",
    Kind.AMEND_ASKED: "Amend requested: total {quantity}, price {price}, stop {stop_price}",
    Kind.AMEND_ENDED: "Amend ended: {result}",
    Kind.REPORT: "The venue reports {status}, {executed} executed",
    Kind.FILL: "Fill of {quantity} at {price}",
    Kind.BUST: "Fill of {quantity} at {price} taken back",
    Kind.REOPENED: "Reopened by a correction",
    Kind.ID_REUSED: "Its id went to another order",
    Kind.ASSIGNED: "Given to strategy {strategy}",
    Kind.FLAGGED: "Flagged",
}


class _Words(dict[str, Any]):
    def __missing__(self, name: str) -> str:
        return amount(None)


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest, order_id: int, after: int = 0) -> HttpResponse:
    order = get_object_or_404(Order, pk=order_id)
    return render(request, "order/page.html", {"order": order, "after": after})


@region("order/page.html#live", topics=["orders", "confirmed"])
@one_snapshot()
def story(order_id: int, after: int, can_act: bool) -> dict[str, Any]:
    order = Order.objects.select_related("account").get(pk=order_id)
    log = list(order.log.filter(pk__gt=after)[: PAGE + 1])
    fills = list(order.fills.defer("movements"))
    fees: dict[str, Decimal] = defaultdict(Decimal)
    for fill in fills:
        fees[fill.fee_asset] += fill.fee
    return {
        **cells(order),
        "order": order,
        "account": order.account,
        "quote": _quote_of(order),
        "successor": cells(latest_replacement(order)) if order.replaced_by_id else None,
        "relatives": family_of(order),
        "can_amend": _is_amendable(order),
        "entries": [
            _told(entry, earlier) for earlier, entry in zip([None, *log], log[:PAGE], strict=False)
        ],
        "later": log[PAGE - 1].pk if len(log) > PAGE else None,
        "fills": fills[-PAGE:],
        "fill_count": len(fills),
        "fees": [(asset, fee) for asset, fee in fees.items() if fee],
        **_fills_over_time(order, fills),
    }


def latest_replacement(order: Order) -> Order:
    return cancels.last_in_chain(Journal(order.account), order)


def _quote_of(order: Order) -> str:
    instrument = order.account.instruments.filter(symbol=order.symbol).first()
    return instrument.rules.quote if instrument else ""


def _is_amendable(order: Order) -> bool:
    try:
        check_amendable(order)
    except Refusal:
        return False
    return True


def _told(entry: LogEntry, earlier: LogEntry | None) -> dict[str, Any]:
    words = _Words({name: value for name, value in entry.data.items() if value not in (None, "")})
    if "result" in words:
        words["result"] = str(words["result"]).replace("_", " ")
    checks = entry.data.get("checks")
    moved = earlier is None or (earlier.state, earlier.in_doubt) != (entry.state, entry.in_doubt)
    payloads = {"recorded": entry.data, "from the venue": entry.raw}
    return {
        "entry": entry,
        "headline": HEADLINES.get(Kind(entry.kind), entry.kind).format_map(words),
        "detail": f"Checks passed: {', '.join(checks)}." if checks else entry.data.get("reason"),
        "ignored": entry.verdict == Verdict.IGNORED and entry.kind in (Kind.REPORT, Kind.FILL),
        "illegal": entry.verdict == Verdict.ILLEGAL,
        "state_label": STATE_LABELS[entry.state] if moved else "",
        "payload": json.dumps({k: v for k, v in payloads.items() if v}, indent=2)
        if any(payloads.values())
        else "",
    }


def _fills_over_time(order: Order, fills: list[Fill]) -> dict[str, Any]:
    if not fills:
        return {}
    fills = sorted(fills, key=lambda fill: fill.venue_time)
    start = min(order.created_at, fills[0].venue_time)
    times = [(fill.venue_time - start).total_seconds() for fill in fills]
    totals = list(accumulate(float(fill.quantity) for fill in fills))
    label = f"{amount(order.booked_quantity)} of {amount(order.quantity)} in {times[-1]:,.1f} s"
    top = max(float(order.quantity), *totals)
    plot = plots.steps(list(zip(times, totals, strict=True)), top, label)
    return {"plot": plot, "plot_start": start, "plot_end": fills[-1].venue_time}
