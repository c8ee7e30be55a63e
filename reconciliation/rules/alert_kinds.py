"""Every kind of alert, with what an operator needs to know about it."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"


class Life(StrEnum):
    """What clears an alert."""

    BREAK = "break"  # Resolving its breaks.
    CONDITION = "condition"  # The end of its cause.
    EVENT = "event"  # A quiet spell with no repeat.


class AlertKind(StrEnum):
    FOREIGN_ORDER = "foreign_order"
    UNRECORDED_ORDER = "unrecorded_order"
    DUPLICATE_ORDER = "twin_order"
    ID_REUSED = "id_reused"
    LIQUIDATION = "liquidation"
    BALANCE_MISMATCH = "balance_mismatch"
    ORDER_IN_DOUBT = "order_in_doubt"
    REOPENED = "reopened"
    OVERFILL = "overfill"
    FILL_AFTER_FINAL = "fill_after_final"
    BUST = "bust"
    TERMS_DIFFER = "terms_differ"
    OUTAGE = "outage"
    SYMBOL_UNCHECKED = "symbol_unchecked"
    CANCEL_UNCONFIRMED = "cancel_unconfirmed"
    KILL_UNREACHED = "kill_unreached"
    ACCOUNT_LOCKED = "account_locked"
    CLOCK_STEPPED = "clock_stepped"
    FILLS_MISSING = "fills_missing"
    STREAM_SILENT = "stream_silent"
    SHARED_ACTIVITY = "shared_activity"
    ILLEGAL_TRANSITION = "illegal_transition"
    UNKNOWN_STATUS = "unknown_status"
    UNPLACED = "unplaced"
    STOP_LOST = "stop_lost"
    STOP_WAITING = "stop_waiting"
    OVERSHOT = "overshot"
    TARGET_MISSED = "target_missed"
    DUST = "dust"
    SPLIT = "split"
    THROTTLED = "throttled"
    SIGNAL_CONFLICT = "signal_conflict"
    SECOND_INSTANCE = "second_instance"
    BOT_SILENT = "bot_silent"
    DISK_SPACE = "disk_space"


# Their cause is the strategy's name, alone or before a colon.
ABOUT_A_STRATEGY = (
    AlertKind.THROTTLED,
    AlertKind.SIGNAL_CONFLICT,
    AlertKind.SECOND_INSTANCE,
    AlertKind.BOT_SILENT,
    AlertKind.TARGET_MISSED,
)


@dataclass(frozen=True)
class Guide:
    title: str
    severity: Severity
    life: Life
    advice: str
    likely_causes: tuple[str, ...] = ()
    watchdog_clears: bool = True  # False for a condition that another module looks after.


def _break(title: str, advice: str, *likely_causes: str) -> Guide:
    return Guide(title, Severity.CRITICAL, Life.BREAK, advice, likely_causes)


GUIDES: dict[AlertKind, Guide] = {
    AlertKind.FOREIGN_ORDER: _break(
        "An order that MadaiOps did not place",
        "Find out who placed it. If nobody did, revoke the key at the venue now. Then class the "
        "break, or assign the order to a strategy.",
        "Someone traded by hand, on the venue's site or app.",
        "Another program uses this account.",
        "The key or the login has leaked.",
    ),
    AlertKind.UNRECORDED_ORDER: _break(
        "An order with our prefix that we have no record of",
        "Make sure that no copy of this installation is running. The order returns to its "
        "strategy when the bot repeats its decision; otherwise assign it.",
        "It was placed after the backup that this installation was restored from.",
        "A copy of this installation trades on the same account.",
    ),
    AlertKind.DUPLICATE_ORDER: _break(
        "Two venue orders under one of our ids",
        "Both are booked to the strategy. Cancel what is still open, and decide whether to keep "
        "the larger position.",
        "The order was declared absent and sent again, but the first request had landed.",
        "The venue executed a request after its deadline.",
    ),
    AlertKind.ID_REUSED: _break(
        "The venue gave an old order's id to a new one",
        "The venue has lost its history. Compare the positions with the venue's.",
        "A test environment was wiped.",
    ),
    AlertKind.LIQUIDATION: _break(
        "The venue closed a position itself",
        "It is shared out among the strategies that held the position. Check the margin and what "
        "remains, then class the break.",
        "The margin ran out.",
        "The venue deleveraged a winning position to cover someone else's loss.",
    ),
    AlertKind.BALANCE_MISMATCH: _break(
        "A balance or position that nothing explains",
        "Read the account's history at the venue, then class the break. If nobody can account "
        "for it, revoke the key.",
        "A transfer to another wallet or sub-account.",
        "A trade on a symbol that this account does not follow.",
        "A conversion, reward or interest payment.",
    ),
    AlertKind.ORDER_IN_DOUBT: _break(
        "An order is still in doubt",
        "Look for the order at the venue. Then link it, declare it absent, or accept the doubt. "
        "MadaiOps keeps asking meanwhile.",
        "The venue is down or running behind.",
        "The request was lost, and this venue gives no safe way to prove it.",
    ),
    AlertKind.REOPENED: _break(
        "An order that we had closed is at the venue",
        "It is tracked again. Check whether the bot has replaced it meanwhile.",
        "It was declared absent, but it had landed.",
        "The venue executed a request that it had refused, or after its deadline.",
    ),
    AlertKind.OVERFILL: _break(
        "An order executed more than its quantity",
        "Every fill is booked. Check the position and ask the venue.",
        "The order was changed at the venue.",
        "A fault at the venue.",
    ),
    AlertKind.FILL_AFTER_FINAL: _break(
        "A fill contradicts the venue's final figure",
        "The fill is booked. If the order was amended, check the total with its replacements.",
        "The venue confirmed a cancel while a fill was still on its way.",
    ),
    AlertKind.BUST: _break(
        "The venue took back or corrected a fill",
        "The fill is reversed in our books. Check the position, and any order that counted on it.",
        "The trade was ruled erroneous.",
        "The broker corrected a price or quantity.",
    ),
    AlertKind.TERMS_DIFFER: _break(
        "The venue shows other terms for our order",
        "Compare the two, and cancel the order if the venue's terms are not wanted.",
        "The order was changed at the venue, by hand or for a split.",
    ),
    AlertKind.OUTAGE: Guide(
        "The venue cannot be followed",
        Severity.CRITICAL,
        Life.CONDITION,
        "Check the network, the key and the venue's status page. Open orders stay at the venue: "
        "if they must go now, cancel them there.",
    ),
    AlertKind.SYMBOL_UNCHECKED: Guide(
        "A symbol cannot be checked",
        Severity.WARNING,
        Life.CONDITION,
        "No new order goes out on it; other symbols carry on. See whether the venue has halted "
        "or delisted it.",
    ),
    AlertKind.CANCEL_UNCONFIRMED: Guide(
        "A cancel is not confirmed",
        Severity.CRITICAL,
        Life.CONDITION,
        "The order can still fill. MadaiOps keeps trying; if it must go now, cancel it at the "
        "venue.",
    ),
    AlertKind.KILL_UNREACHED: Guide(
        "A kill has not reached this account",
        Severity.CRITICAL,
        Life.CONDITION,
        "It is paused, but its orders can still fill. Look in PostgreSQL for a session that holds "
        "its lock. MadaiOps keeps trying; if the orders must go now, cancel them at the venue.",
    ),
    AlertKind.ACCOUNT_LOCKED: Guide(
        "An account is locked in the database",
        Severity.CRITICAL,
        Life.EVENT,
        "End the PostgreSQL session that holds the lock. A cancel that failed meanwhile must be "
        "sent again; a kill keeps trying by itself.",
    ),
    AlertKind.CLOCK_STEPPED: Guide(
        "The clock jumped",
        Severity.WARNING,
        Life.EVENT,
        "Everything is being checked again, and work goes on. See that every host's clock is "
        "synchronised: times on pages and in exports come from it.",
    ),
    AlertKind.FILLS_MISSING: Guide(
        "The venue has not handed over fills that it reported",
        Severity.WARNING,
        Life.CONDITION,
        "The executed quantity is right, but the average price and the position are behind. "
        "MadaiOps keeps asking.",
    ),
    AlertKind.STREAM_SILENT: Guide(
        "The stream missed an update",
        Severity.WARNING,
        Life.EVENT,
        "Polling caught it and the stream is being renewed. Nothing to do unless it repeats.",
    ),
    AlertKind.SHARED_ACTIVITY: Guide(
        "Someone else traded on a shared account",
        Severity.WARNING,
        Life.EVENT,
        "The order is recorded in no strategy's position. Nothing to do if it was expected.",
    ),
    AlertKind.ILLEGAL_TRANSITION: Guide(
        "The venue reported something impossible",
        Severity.WARNING,
        Life.EVENT,
        "The order was left as it was. Read the raw message in its story, and look at the order "
        "at the venue.",
    ),
    AlertKind.UNKNOWN_STATUS: Guide(
        "The venue reported a status that we do not know",
        Severity.WARNING,
        Life.EVENT,
        "The order is in doubt and counts in full. Look at it at the venue.",
    ),
    AlertKind.UNPLACED: Guide(
        "An exit or a replacement has failed",
        Severity.CRITICAL,
        Life.EVENT,
        "A position may be unprotected. Place the order again, or close the position.",
    ),
    AlertKind.STOP_LOST: Guide(
        "A position has lost its stop",
        Severity.CRITICAL,
        Life.EVENT,
        "It is not placed again by itself. Place a new stop, or close the position.",
    ),
    AlertKind.STOP_WAITING: Guide(
        "A position is waiting for its stop",
        Severity.CRITICAL,
        Life.CONDITION,
        "The order's page says what it waits for. If it is in doubt, look for it at the venue and "
        "settle that first, since a Close waits for it too.",
    ),
    AlertKind.TARGET_MISSED: Guide(
        "A strategy is not at its target position",
        Severity.WARNING,
        Life.EVENT,
        "The bot may believe that it is. Compare its position with the Positions page.",
    ),
    AlertKind.OVERSHOT: Guide(
        "An exit took a strategy past flat",
        Severity.CRITICAL,
        Life.EVENT,
        "The strategy now holds the opposite side, with no stop. Close that position.",
    ),
    AlertKind.DUST: Guide(
        "An amend left too little to place",
        Severity.WARNING,
        Life.EVENT,
        "The rest is below the venue's minimum and is not tried again. Nothing to do.",
    ),
    AlertKind.SPLIT: Guide(
        "A share split",
        Severity.WARNING,
        Life.EVENT,
        "Positions are adjusted. Review the prices and quantities of open orders and limits.",
    ),
    AlertKind.THROTTLED: Guide(
        "A strategy repeats one order",
        Severity.CRITICAL,
        Life.EVENT,
        "The strategy is paused. Stop the bot and check its position before you resume it.",
    ),
    AlertKind.SIGNAL_CONFLICT: Guide(
        "One signal came twice with different terms",
        Severity.WARNING,
        Life.EVENT,
        "The first stands and the second was refused. Give each order of an alert its own id.",
    ),
    AlertKind.SECOND_INSTANCE: Guide(
        "A bot is running twice",
        Severity.WARNING,
        Life.EVENT,
        "The second instance is refused. Stop one of them.",
    ),
    AlertKind.BOT_SILENT: Guide(
        "A bot's heartbeat stopped",
        Severity.CRITICAL,
        Life.EVENT,
        "Its orders are being cancelled, as it asked. Its positions and their stops stay.",
    ),
    AlertKind.DISK_SPACE: Guide(
        "The disk is running out of space",
        Severity.WARNING,
        Life.CONDITION,
        "Free some space, or enlarge the disk. Delete nothing in the data folder's postgres/. "
        "Then resume any account that was paused.",
        watchdog_clears=False,
    ),
}
