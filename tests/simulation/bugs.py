"""Bugs to plant, each as a list of patches. The simulation must catch every one."""

from dataclasses import replace
from unittest import mock

from orders.entry import cancels, replacing, targets
from orders.entry.sizing import Sizing
from orders.execution import sending
from orders.execution.booking import Booking
from orders.ledger import allocations, sharing_out
from orders.protection import alarms, cutting, following
from orders.protection.following import Follower
from orders.rules import machine, postings
from orders.rules.events import Kind, Source
from reconciliation.in_doubt import absence
from reconciliation.incidents import breaks, unexplained
from reconciliation.rules import resend
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.runs import suspense
from reconciliation.status import Status
from tests.simulation.story import Story
from venues.types import Result


def on(venue="binance-spot", seed=0):
    """Where the search for it begins. It goes on to later seeds if that one does not show it."""

    def mark(bug):
        bug.start = venue, seed
        return bug

    return mark


def _mistake(result, taken_for):
    record = sending._record_failure

    def mistaken(journal, order, request, outcome):
        if outcome.result == result:
            outcome = replace(outcome, result=taken_for)
        record(journal, order, request, outcome)

    return [mock.patch.object(sending, "_record_failure", mistaken)]


@on(seed=1)
def resend_on_unknown():
    return _mistake(Result.UNKNOWN, Result.NOT_EXECUTED)


@on(seed=2)
def not_found_believed_at_once():
    return [
        mock.patch.object(resend, "after_not_found", return_value=resend.Next.PROVE_ABSENT),
        mock.patch.object(absence, "obstacle", return_value=""),
    ]


def no_snapshot_after_a_reconnect():
    only_starts = property(lambda status: status.account.started_at)
    return [mock.patch.object(Status, "in_question_since", only_starts)]


def fill_booked_twice():
    book = Booking._fill

    def once_per_source(booking, order, fill):
        suffix = "-stream" if booking.source == Source.STREAM else ""
        book(booking, order, replace(fill, trade_id=fill.trade_id + suffix))

    return [mock.patch.object(Booking, "_fill", once_per_source)]


def late_report_moves_the_state():
    def last_word_wins(step):
        machine._report(step)
        if step.event.data["status"] == "open" and step.order.state != "CANCEL_REQUESTED":
            step.order.state = (
                "WORKING" if step.event.data["executed"] == "0" else "PARTIALLY_FILLED"
            )

    return [mock.patch.dict(machine._HANDLERS, {Kind.REPORT: last_word_wins})]


def amend_ignores_a_racing_fill():
    count = replacing.executed_by_replaced

    def as_when_asked(journal, original):
        asked = original.log.filter(kind=Kind.AMEND_ASKED).last() or original
        return count(journal, original) - (original.executed_quantity - asked.executed_quantity)

    return [mock.patch.object(replacing, "executed_by_replaced", as_when_asked)]


def amend_keeps_the_old_price():
    rest = replacing.rest_of
    return [
        mock.patch.object(
            replacing,
            "rest_of",
            lambda original, size, price: rest(original, size, replacing.Change()),
        )
    ]


def cancel_dropped_after_a_fill():
    end = cancels.end_chain

    def only_unfilled(journal, order, *more):
        return not order.executed_quantity and end(journal, order, *more)

    return [mock.patch.object(cancels, "end_chain", only_unfilled)]


def rejected_instead_of_retried():
    return _mistake(Result.NOT_EXECUTED, Result.REJECTED)


@on(seed=4)
def foreign_order_does_not_pause():
    stop = breaks._stop

    def lenient(account, title):
        if title != GUIDES[AlertKind.FOREIGN_ORDER].title:
            stop(account, title)

    return [mock.patch.object(breaks, "_stop", lenient)]


def exit_outlives_its_position():
    return [mock.patch.object(cutting, "cut_to_fit")]


@on(seed=1)
def stop_does_not_grow_with_its_entry():
    change = Follower._change

    def only_shrinks(follower, order, wanted, grows):
        if wanted.quantity <= order.unbooked_quantity:
            change(follower, order, wanted, grows)

    return [mock.patch.object(Follower, "_change", only_shrinks)]


def stop_lost_in_silence():
    return [mock.patch.object(alarms, "report_lost_stop"), mock.patch.object(following, "flag")]


def target_forgets_a_racing_fill():
    def as_first_worked_out(journal, order):
        targets._act(journal, order, Sizing(order.terms, "Nothing to send."))

    return [mock.patch.object(targets, "carry_on", as_first_worked_out)]


def allocation_leaves_the_giver_its_share():
    changes = allocations._changes
    return [mock.patch.object(allocations, "_changes", lambda *given: changes(*given)[-1:])]


@on("binance-usdm", seed=2)
def liquidation_is_not_shared_out():
    return [mock.patch.object(sharing_out, "share_out")]


def small_losses_do_not_add_up():
    """Few stories have enough small losses by chance, so this one ends with two."""
    settle = Story._let_it_settle

    def with_two_losses(story):
        for _ in range(2):
            settle(story)
            story.money.plant_a_loss((30, 45))
        settle(story)

    return [
        mock.patch.object(Story, "_let_it_settle", with_two_losses),
        mock.patch.object(unexplained, "lost_lately", return_value=0),
    ]


@on(seed=3)
def late_record_counts_twice():
    return [mock.patch.object(suspense, "late_records", return_value=[])]


def fill_is_valued_as_nothing():
    post = postings.of_trade

    def worthless(trade, strategy, market, *more):
        made = post(trade, strategy, market, *more)
        return [replace(each, value=0) for each in made[:1]] + made[1:]

    return [mock.patch.object(postings, "of_trade", worthless)]


BUGS = [
    resend_on_unknown,
    not_found_believed_at_once,
    no_snapshot_after_a_reconnect,
    fill_booked_twice,
    late_report_moves_the_state,
    amend_ignores_a_racing_fill,
    amend_keeps_the_old_price,
    cancel_dropped_after_a_fill,
    rejected_instead_of_retried,
    foreign_order_does_not_pause,
    exit_outlives_its_position,
    stop_does_not_grow_with_its_entry,
    stop_lost_in_silence,
    target_forgets_a_racing_fill,
    allocation_leaves_the_giver_its_share,
    liquidation_is_not_shared_out,
    small_losses_do_not_add_up,
    late_record_counts_twice,
    fill_is_valued_as_nothing,
]
