"""Every kind of alert. `alert_guides` has the words for each."""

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
    ACCOUNT_MODE = "account_mode"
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
    UNREADABLE = "unreadable"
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
    UNEXPLAINED_LOSS = "unexplained_loss"
    UNEXPLAINED_GAIN = "unexplained_gain"
    READ_FAILING = "read_failing"
    ORDERS_REFUSED = "orders_refused"
    SIGNAL_REFUSED = "signal_refused"
    SYMBOL_HALTED = "symbol_halted"
    CONNECTED_TWICE = "connected_twice"
    LOSS_LIMIT = "daily_loss"
    STRATEGY_LOSS_LIMIT = "strategy_daily_loss"
    WORK_FAILED = "work_failed"
    CHANNEL_FAILING = "channel_failing"
    PART_DOWN = "part_down"
    MONITOR_UNREACHED = "monitor_unreached"


# Their cause is the strategy's name, alone or before a colon.
ABOUT_A_STRATEGY = (
    AlertKind.THROTTLED,
    AlertKind.SIGNAL_CONFLICT,
    AlertKind.SECOND_INSTANCE,
    AlertKind.BOT_SILENT,
    AlertKind.TARGET_MISSED,
    AlertKind.ORDERS_REFUSED,
    AlertKind.SIGNAL_REFUSED,
    AlertKind.STRATEGY_LOSS_LIMIT,
)


@dataclass(frozen=True)
class Guide:
    title: str
    severity: Severity
    life: Life
    meaning: str
    advice: str
    likely_causes: tuple[str, ...] = ()
    concerns_all: bool = False  # It is filed under one account, but is about the whole service.
    drags_on: bool = False  # An event whose quick repeats are one trouble, and no recurrence.
    watchdog_clears: bool = True  # False for a condition that another module looks after.
