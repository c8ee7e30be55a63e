"""Applying what the venue says: find the order or adopt it, log the report, book new fills."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from orders.ledger import reclaiming
from orders.models import Order
from orders.models.base import amounts_to_json
from orders.rules import machine
from orders.rules import terms as terms_rules
from orders.rules.events import AnomalyKind, Event, Kind, Source, Verdict
from orders.rules.states import State
from orders.store import book_queries, order_queries
from orders.store.journal import Journal
from venues.capabilities import DuplicateRule, Oco
from venues.types import ZERO, Activity, ExecutionReport, Fill, Status, plain

CONFIRMATION_STEP = timedelta(seconds=5)  # A report with no news rewrites the row this seldom.

_ADOPTION_ANOMALIES = {
    Order.Origin.FOREIGN: AnomalyKind.FOREIGN_ORDER,
    Order.Origin.UNRECORDED: AnomalyKind.UNRECORDED_ORDER,
    Order.Origin.DUPLICATE: AnomalyKind.DUPLICATE_ORDER,
    Order.Origin.VENUE: AnomalyKind.LIQUIDATION,
}


@dataclass
class Change:
    """How an order that we knew was before the venue's word changed it."""

    order: Order
    state: str
    executed: str
    booked: str
    venue_time: datetime | None


class Booking:
    """One batch of the venue's words, from one source, inside one journal.

    `polled` is for answers that we asked for: one without news is not logged, so that watching
    an idle account writes nothing.
    """

    def __init__(
        self,
        journal: Journal,
        source: Source,
        *,
        polled: bool = False,
        asked_at: datetime | None = None,
    ) -> None:
        self.asked_at = asked_at or journal.now  # The venue said all this no earlier.
        self.journal, self.source, self.polled = journal, source, polled
        self.changes: dict[str, Change] = {}
        self.unattributed: list[
            ExecutionReport
        ] = []  # Might be an order of ours that has no answer yet.
        self._by_venue_id: dict[tuple[str, str], Order] = {}
        self._by_client_id: dict[str, Order] = {}
        self._claimed: set[str] = set()  # Client ids matched to a venue order in this batch.
        self._trade_ids: dict[str, set[str]] = {}

    def reports(self, reports: Sequence[ExecutionReport]) -> None:
        self._load([r.venue_order_id for r in reports], [r.client_order_id for r in reports])
        matched = [(self._match(report), report) for report in reports]
        self._load_trade_ids(order for order, report in matched if order and report.fills)
        for order, report in matched:
            if order:
                self.report(order, report)
        if linked := [each for report in reports for each in report.linked]:
            self.reports(linked)

    def answers(self, answers: Sequence[tuple[Order, ExecutionReport]]) -> None:
        """Apply replies to requests about these very orders, whatever client id they show."""
        named = [r.venue_order_id for o, r in answers if o.venue_order_id != r.venue_order_id]
        if named:
            self._load(named, [])
            answers = [(order, self._take_over(order, report)) for order, report in answers]
        self._load_trade_ids(order for order, report in answers if report.fills)
        others = []
        for order, report in answers:
            is_its_own = not (order.venue_order_id or self._holder(report, claimant=order))
            if is_its_own or order.venue_order_id == report.venue_order_id:
                self.report(order, report)
            else:
                others.append(replace(report, client_order_id=order.client_order_id))
        if others := others + [each for _, report in answers for each in report.linked]:
            self.reports(others)

    def fills(self, fills: Sequence[Fill]) -> list[Fill]:
        """Returns the fills whose orders we do not know: look those up, then try again."""
        self._load([fill.venue_order_id for fill in fills], [])
        matched = [(self._by_venue_id.get((f.symbol, f.venue_order_id)), f) for f in fills]
        self._load_trade_ids(order for order, _ in matched if order)
        for order, fill in matched:
            if order:
                self._fill(order, fill)
        return [fill for order, fill in matched if not order]

    def report(self, order: Order, report: ExecutionReport) -> None:
        """Apply a report that is known to be about this order."""
        if limit := terms_rules.added_limit(order.terms, report.terms):
            added = f"The venue made it a stop-limit, with a limit of {plain(limit)}."
            report = replace(report, reason=f"{report.reason} {added}".strip())
        data = {
            "venue_order_id": report.venue_order_id,
            "status": str(report.status),
            "executed": plain(report.executed),
            "reason": report.reason,
        }
        event = Event(Kind.REPORT, self.source, data, report.time, report.raw)
        if self._reopens(order, report):
            reason = f"We had closed this order as {order.state}, but the venue has it."
            self._log(
                order, Event(Kind.REOPENED, self.source, {**data, "reason": reason}, report.time)
            )
        if not (self.polled and self._is_old_news(order, event)):
            self._log(order, event)
        if order.is_ours and not self._terms_agree(order, report):
            theirs = Event(Kind.REPORT, self.source, terms_rules.as_json(report.terms), report.time)
            self.journal.flag(
                AnomalyKind.TERMS_DIFFER, order, theirs, terms_rules.as_json(order.terms)
            )
        confirms = report.executed >= order.executed_quantity and not order.in_doubt
        if confirms and (report.status != Status.OPEN) == order.is_closed:
            self._confirm(order)
        for fill in report.fills:
            self._fill(order, fill)

    def _terms_agree(self, order: Order, report: ExecutionReport) -> bool:
        if terms_rules.look_alike(order.terms, report.terms):
            return True
        resized = replace(order.terms, quantity=report.terms.quantity)
        capabilities = self.journal.account.capabilities_of(order.symbol)
        to_position = order.is_flagged and capabilities.enforces_reduce_only
        to_target = order.oco_group and order.is_stop and capabilities.oco is Oco.CUTS_STOP
        if not ((to_position or to_target) and terms_rules.look_alike(resized, report.terms)):
            return False
        if resized.quantity > order.quantity:  # Fine if the report is from before the cut.
            self.journal.flush()
            return order.log.filter(kind=Kind.RESIZED).exists()
        limit = "the account's position" if to_position else "what is left of its target"
        data = {"reason": f"The venue cut it from {plain(order.quantity)} to {limit}."}
        self.journal.restate(order, resized, Event(Kind.RESIZED, self.source, data, report.time))
        self.journal.to_review.symbols.add(order.symbol)
        if order.is_stop and to_position:
            self.journal.to_review.lost_stops.append(order)
        return True

    def bust(self, activity: Activity) -> bool:
        """Reverse a fill, and book its replacement. False while we do not have that fill."""
        self._load([activity.venue_order_id], [])
        order = self._by_venue_id.get((activity.symbol, activity.venue_order_id))
        booked = {fill.trade_id: fill for fill in order.fills.all()} if order else {}
        if not order or activity.trade_id not in booked:
            return False
        fill = booked[activity.trade_id]
        if fill.reversal_id in booked:
            return True
        replacement = activity.replacement
        data = {
            **fill.as_event_data(),
            "replaced_quantity": plain(replacement.quantity if replacement else ZERO),
            "reason": activity.description,
        }
        if replacement and replacement.trade_id in booked:
            data["replaced_quantity"] = "0"  # It is counted already.
        self.journal.log(order, Event(Kind.BUST, self.source, data, activity.time, activity.raw))
        self.journal.book(order, fill.reversal(activity.time, self.journal.now))
        if replacement:
            self._fill(order, replacement)
        self.journal.flush()
        return True

    def _load(self, venue_ids: list[str], client_ids: list[str]) -> None:
        self.journal.flush()
        self._remember(order_queries.by_venue_ids(self.journal.account.pk, venue_ids))
        known = {order.client_order_id for order in self._by_venue_id.values()}
        if missing := [each for each in client_ids if each and each not in known]:
            self._remember(order_queries.by_client_ids(self.journal.account.pk, missing))

    def _remember(self, orders: Iterable[Order]) -> None:
        for order in self.journal.track(orders):
            self._by_client_id[order.client_order_id] = order
            if order.venue_order_id:
                self._by_venue_id[order.symbol, order.venue_order_id] = order

    def _load_trade_ids(self, orders: Iterable[Order]) -> None:
        wanted = {}
        for order in orders:
            if order.client_order_id not in self._trade_ids:
                self._trade_ids[order.client_order_id] = set()
                if order.pk and (order.booked_quantity or order.corrected_at):
                    wanted[order.pk] = order.client_order_id
        if wanted:
            for order_id, trade_id in book_queries.trade_ids_of(wanted):
                self._trade_ids[wanted[order_id]].add(trade_id)

    def _match(self, report: ExecutionReport) -> Order | None:
        key = (report.terms.symbol, report.venue_order_id)
        namesake = self._by_client_id.get(report.client_order_id)
        free = namesake and not namesake.venue_order_id and namesake.symbol == report.terms.symbol
        if order := self._holder(report, claimant=namesake if free else None):
            return order
        if free and report.client_order_id not in self._claimed:
            self._claimed.add(report.client_order_id)
            order = namesake
        else:
            order = self._unnamed_stop(report) or self._adopt(report, namesake)
        if order:
            self._by_venue_id[key] = order
        return order

    def _unnamed_stop(self, report: ExecutionReport) -> Order | None:
        """A venue may take no id of ours for the stop of an OCO. That is known by its terms."""
        account, terms = self.journal.account, report.terms
        if not (report.oco_group and terms.stop_price):
            return None
        if report.client_order_id.startswith(account.id_prefix):
            return None
        unanswered = account.orders.unanswered().filter(stop_price=terms.stop_price)
        for stop in self.journal.track(unanswered.exclude(oco_group="").order_by("pk")):
            # The venue may already have cut it, for a fill of its target.
            alike = terms_rules.look_alike(stop.terms, replace(terms, quantity=stop.quantity))
            is_free = stop.is_ours and stop.client_order_id not in self._claimed
            if alike and is_free and terms.quantity <= stop.quantity and not stop.venue_order_id:
                self._claimed.add(stop.client_order_id)
                return stop
        return None

    def _take_over(self, order: Order, report: ExecutionReport) -> ExecutionReport:
        """A late reply may name an order that has been adopted as foreign meanwhile."""
        key = (report.terms.symbol, report.venue_order_id)
        holder = self._by_venue_id.get(key)
        if not (holder and reclaiming.is_mistaken_for_foreign(holder, order)):
            return report
        del self._by_venue_id[key]
        return reclaiming.merge(self.journal, holder, order, report)

    def _holder(self, report: ExecutionReport, claimant: Order | None) -> Order | None:
        """The row with the report's id. One that had it before the claimant existed gives it up."""
        key = (report.terms.symbol, report.venue_order_id)
        holder = self._by_venue_id.get(key)
        if not (holder and claimant and holder.pk and holder is not claimant):
            return holder
        if not holder.log.filter(kind=Kind.REPORT, recorded_at__lt=claimant.created_at).exists():
            return holder
        data = {
            "venue_order_id": holder.retired_venue_order_id,
            "reason": f"The venue has forgotten it, and gave its id to {claimant}.",
        }
        self.journal.log(holder, Event(Kind.ID_REUSED, self.source, data, report.time))
        self.journal.flush()
        del self._by_venue_id[key]
        return None

    def _adopt(self, report: ExecutionReport, namesake: Order | None) -> Order | None:
        account = self.journal.account
        has_prefix = report.client_order_id.startswith(account.id_prefix)
        symbol = report.terms.symbol
        ended = report.status not in (Status.OPEN, Status.UNKNOWN)
        if not self.journal.instruments[symbol].opened_at:
            return None  # The first pass will find it.
        if ended and self._before_opening(symbol, report.time or report.created_at):
            return None
        if self._before_opening(symbol, report.created_at):
            origin = Order.Origin.OPENING
        elif has_prefix:
            origin = Order.Origin.DUPLICATE if namesake else Order.Origin.UNRECORDED
        elif report.forced:
            origin = Order.Origin.VENUE
        elif self._might_be_ours(report):
            self.unattributed.append(report)
            return None
        else:
            origin = Order.Origin.FOREIGN
        client_id = report.client_order_id
        if namesake or not client_id:
            client_id = f"{client_id}~{symbol}~{report.venue_order_id}"
        strategy = namesake.strategy if namesake and origin == Order.Origin.DUPLICATE else ""
        data = {"terms": terms_rules.as_json(report.terms), "strategy": strategy}
        event = Event(Kind.ADOPTED, self.source, data, report.created_at, report.raw)
        order = self.journal.add(
            report.terms,
            event,
            origin=origin,
            client_order_id=client_id,
            oco_group=report.oco_group,
        )
        self._by_client_id[client_id] = order
        self._claimed.add(client_id)
        if origin in _ADOPTION_ANOMALIES:
            seen = {**terms_rules.as_json(report.terms), "executed": plain(report.executed)}
            theirs = Event(Kind.ADOPTED, self.source, seen, report.time or report.created_at)
            self.journal.flag(_ADOPTION_ANOMALIES[origin], order, theirs, {})
        return order

    def _before_opening(self, symbol: str, time: datetime | None) -> bool:
        opened_at = self.journal.instruments[symbol].opened_at
        return bool(time and opened_at and time <= opened_at)

    def _might_be_ours(self, report: ExecutionReport) -> bool:
        has_ids = self.journal.account.capabilities.duplicate_rule != DuplicateRule.NO_CLIENT_ID
        if has_ids and report.status != Status.CANCELED:  # Only a cancel overwrites an id.
            return False
        unanswered = self.journal.account.orders.unanswered().filter(symbol=report.terms.symbol)
        return any(terms_rules.look_alike(order.terms, report.terms) for order in unanswered)

    def _reopens(self, order: Order, report: ExecutionReport) -> bool:
        """Whether the report shows that the venue still has an order that we closed."""
        if not order.closed_here or machine.predates_correction(order.order_state, report.time):
            return False
        if not order.venue_order_id:
            return True
        if report.status not in (Status.OPEN, Status.FILLED):
            return False  # It agrees that the order has ended.
        # What the venue said before it forgot the order does not show that it still has it.
        return bool(report.executed) or self.asked_at >= order.updated_at

    def _is_old_news(self, order: Order, event: Event) -> bool:
        trial = order.order_state
        step = machine.apply(trial, order.quantity, event, self.journal.now)
        if step.verdict == Verdict.ILLEGAL:
            return order.log.filter(verdict=Verdict.ILLEGAL, data=event.data).exists()
        return step.verdict == Verdict.IGNORED and not step.anomalies

    def _log(self, order: Order, event: Event) -> None:
        executed, booked = plain(order.executed_quantity), plain(order.booked_quantity)
        before = Change(order, order.state, executed, booked, event.venue_time)
        # The first word on an order, and the end of a cancel, are answers that we were waiting for.
        awaited = order.state == State.PENDING_NEW or (
            order.state == State.CANCEL_REQUESTED and event.kind == Kind.REPORT
        )
        reason = order.reason
        step = self.journal.log(order, event)
        same_facts = (order.state, plain(order.executed_quantity)) == (before.state, executed)
        # A fill may only put a price to a quantity that we had been told.
        only_detail = same_facts and (event.kind == Kind.FILL or order.reason != reason)
        if step.verdict == Verdict.APPLIED and order.pk and not (awaited or only_detail):
            self.changes.setdefault(order.client_order_id, before)

    def _confirm(self, order: Order) -> None:
        now = self.journal.now
        recently = order.confirmed_at and now - order.confirmed_at < CONFIRMATION_STEP
        if order.updated_at == now or not recently:
            order.confirmed_at = now
            self.journal.touch(order)

    def _fill(self, order: Order, fill: Fill) -> None:
        self._load_trade_ids([order])
        booked = self._trade_ids[order.client_order_id]
        if fill.trade_id in booked:
            return
        booked.add(fill.trade_id)
        data = {
            "venue_order_id": fill.venue_order_id,
            "trade_id": fill.trade_id,
            "quantity": plain(fill.quantity),
            "price": plain(fill.price),
            "fee": plain(fill.fee),
            "fee_asset": fill.fee_asset,
        }
        self._log(order, Event(Kind.FILL, self.source, data, fill.time, fill.raw))
        self._confirm(order)
        holding = self.journal.account.holding_key(self.journal.instruments[order.symbol])
        in_opening_state = not order.is_ours and self._before_opening(order.symbol, fill.time)
        movements = {} if in_opening_state else fill.movements
        row = self.journal.new_fill(
            trade_id=fill.trade_id,
            quantity=fill.quantity,
            price=fill.price,
            fee=fill.fee,
            fee_asset=fill.fee_asset,
            position_change=movements.get(holding, ZERO),
            movements=amounts_to_json(movements),
            source=self.source,
            venue_time=fill.time,
        )
        self.journal.book(order, row)
