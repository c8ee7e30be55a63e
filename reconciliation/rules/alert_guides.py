"""What an operator needs to know about each kind of alert. Its page and its messages say this."""

from reconciliation.rules.alert_kinds import AlertKind, Guide, Life, Severity


def _break(title: str, meaning: str, advice: str, *likely_causes: str) -> Guide:
    return Guide(title, Severity.CRITICAL, Life.BREAK, meaning, advice, likely_causes)


def _loss_limit(who: str) -> Guide:
    return Guide(
        f"{who} has reached its daily loss limit",
        Severity.CRITICAL,
        Life.CONDITION,
        "Orders that add risk are refused until the desk's day ends. Exits still pass. Nothing is "
        "closed or cancelled, so the loss can grow, and resting orders can still fill.",
        "Decide whether to close the positions and cancel the open orders. To trade on today, "
        "raise the limit.",
        watchdog_clears=False,
    )


GUIDES: dict[AlertKind, Guide] = {
    AlertKind.FOREIGN_ORDER: _break(
        "An order that MadaiOps did not place",
        "The venue shows an order that did not come from here. It is tracked, and counts in no "
        "strategy's position.",
        "Find out who placed it. If nobody did, revoke the key at the venue now. Then class the "
        "break, or assign the order to a strategy.",
        "Someone traded by hand, on the venue's site or app.",
        "Another program uses this account.",
        "The key or the login has leaked.",
    ),
    AlertKind.UNRECORDED_ORDER: _break(
        "An order with our prefix that we have no record of",
        "The order's id is one of this installation's, but no decision here has it.",
        "Make sure that no copy of this installation is running. The order returns to its "
        "strategy when the bot repeats its decision; otherwise assign it.",
        "It was placed after the backup that this installation was restored from.",
        "A copy of this installation trades on the same account.",
    ),
    AlertKind.DUPLICATE_ORDER: _break(
        "Two venue orders under one of our ids",
        "One decision has made two orders at the venue.",
        "Both are booked to the strategy. Cancel what is still open, and decide whether to keep "
        "the larger position.",
        "The order was declared absent and sent again, but the first request had landed.",
        "The venue executed a request after its deadline.",
    ),
    AlertKind.ID_REUSED: _break(
        "The venue gave an old order's id to a new one",
        "Our old order under that id is closed, and the venue's new one is tracked.",
        "The venue has lost its history. Compare the positions with the venue's.",
        "A test environment was wiped.",
    ),
    AlertKind.LIQUIDATION: _break(
        "The venue closed a position itself",
        "The venue sent an order of its own, by liquidation or auto-deleveraging.",
        "It is shared out among the strategies that held the position. Check the margin and what "
        "remains, then class the break.",
        "The margin ran out.",
        "The venue deleveraged a winning position to cover someone else's loss.",
    ),
    AlertKind.BALANCE_MISMATCH: _break(
        "A balance or position that nothing explains",
        "A position has changed, or more has left than the tolerance allows, and no fill, record "
        "or announcement accounts for it. The books now follow the venue. A record that comes "
        "later resolves the break by itself.",
        "Read the account's history at the venue, then class the break. If nobody can account "
        "for it, revoke the key.",
        "A transfer that the venue has no record of yet, and that nobody announced.",
        "A trade on a symbol that this account does not follow.",
        "Small losses have added up.",
        "The key or the login has leaked.",
    ),
    AlertKind.ORDER_IN_DOUBT: _break(
        "An order is still in doubt",
        "After 30 s of asking, the venue has neither shown the order nor proved it absent. It may "
        "have filled, and counts in full.",
        "Look for the order at the venue. Then link it, declare it absent, or accept the doubt. "
        "MadaiOps keeps asking meanwhile.",
        "The venue is down or running behind.",
        "The request was lost, and this venue gives no safe way to prove it.",
    ),
    AlertKind.REOPENED: _break(
        "An order that we had closed is at the venue",
        "Its bot was told that it had ended, and it can still fill.",
        "It is tracked again. Check whether the bot has replaced it meanwhile.",
        "It was declared absent, but it had landed.",
        "The venue executed a request that it had refused, or after its deadline.",
    ),
    AlertKind.OVERFILL: _break(
        "An order executed more than its quantity",
        "The position is larger than the order asked for.",
        "Every fill is booked. Check the position and ask the venue.",
        "The order was changed at the venue.",
        "A fault at the venue.",
    ),
    AlertKind.FILL_AFTER_FINAL: _break(
        "A fill contradicts the venue's final figure",
        "The venue confirmed the order's end, and then reported more.",
        "The fill is booked. If the order was amended, check the total with its replacements.",
        "The venue confirmed a cancel while a fill was still on its way.",
    ),
    AlertKind.BUST: _break(
        "The venue took back or corrected a fill",
        "A trade that was booked no longer stands as it was.",
        "The fill is reversed in our books. Check the position, and any order that counted on it.",
        "The trade was ruled erroneous.",
        "The broker corrected a price or quantity.",
    ),
    AlertKind.TERMS_DIFFER: _break(
        "The venue shows other terms for our order",
        "Its quantity or price at the venue is not what was sent.",
        "Compare the two, and cancel the order if the venue's terms are not wanted.",
        "The order was changed at the venue, by hand or for a split.",
    ),
    AlertKind.ACCOUNT_MODE: _break(
        "The account is in a mode that cannot be booked",
        "Positions, balances and results shown here may be wrong while it lasts.",
        "Change the setting at the venue as the message says. Then class the break.",
        "Someone switched on hedge mode, portfolio margin or borrowing.",
    ),
    AlertKind.OUTAGE: Guide(
        "The venue cannot be followed",
        Severity.CRITICAL,
        Life.CONDITION,
        "As a warning: the stream has been down for 10 s, and polling keeps orders up to date. "
        "When critical: the venue has not confirmed the account for 30 s, or has banned this "
        "address. New orders wait, and during a ban not even cancels get through.",
        "Check the network, the key and the venue's status page. Open orders stay at the venue: "
        "if they must go now, cancel them there.",
    ),
    AlertKind.SYMBOL_UNCHECKED: Guide(
        "A symbol cannot be checked",
        Severity.WARNING,
        Life.CONDITION,
        "Reading its orders and fills has failed for 30 s.",
        "No new order goes out on it; other symbols carry on. See whether the venue has halted "
        "or delisted it.",
    ),
    AlertKind.CANCEL_UNCONFIRMED: Guide(
        "A cancel is not confirmed",
        Severity.CRITICAL,
        Life.CONDITION,
        "The venue has not ended the order 10 s after the cancel, or 20 s if it forgets orders.",
        "The order can still fill. MadaiOps keeps trying; if it must go now, cancel it at the "
        "venue.",
    ),
    AlertKind.KILL_UNREACHED: Guide(
        "A kill has not reached this account",
        Severity.CRITICAL,
        Life.CONDITION,
        "The account's orders could not be changed in the database for 5 s, so no cancel has been "
        "asked for.",
        "It is paused, but its orders can still fill. Look in PostgreSQL for a session that holds "
        "its lock. MadaiOps keeps trying; if the orders must go now, cancel them at the venue.",
    ),
    AlertKind.ACCOUNT_LOCKED: Guide(
        "An account is locked in the database",
        Severity.CRITICAL,
        Life.EVENT,
        "Another session has held its lock for over 4 s, so its orders and cancels get 503.",
        "End the PostgreSQL session that holds the lock. A cancel that failed meanwhile must be "
        "sent again; a kill keeps trying by itself.",
        drags_on=True,
    ),
    AlertKind.CLOCK_STEPPED: Guide(
        "The clock jumped",
        Severity.WARNING,
        Life.EVENT,
        "The host's clock was set forward or back by over 2 s.",
        "Everything is being checked again, and work goes on. See that every host's clock is "
        "synchronised: times on pages and in exports come from it.",
        drags_on=True,
    ),
    AlertKind.FILLS_MISSING: Guide(
        "The venue has not handed over fills that it reported",
        Severity.WARNING,
        Life.CONDITION,
        "For 30 s, an order's executed quantity has been ahead of its known fills.",
        "The executed quantity is right, but the average price and the position are behind. "
        "MadaiOps keeps asking.",
    ),
    AlertKind.STREAM_SILENT: Guide(
        "The stream missed an update",
        Severity.WARNING,
        Life.EVENT,
        "The venue's socket looked healthy, but did not bring a change to an order.",
        "Polling caught it and the stream is being renewed. Nothing to do unless it repeats.",
        drags_on=True,
    ),
    AlertKind.SHARED_ACTIVITY: Guide(
        "Someone else traded on a shared account",
        Severity.WARNING,
        Life.EVENT,
        "The venue shows an order that did not come from here. The account is marked as shared, "
        "so it is not paused.",
        "The order is recorded in no strategy's position. Nothing to do if it was expected.",
    ),
    AlertKind.ILLEGAL_TRANSITION: Guide(
        "The venue reported something impossible",
        Severity.WARNING,
        Life.EVENT,
        "Its report cannot follow from the order's state.",
        "The order was left as it was. Read the raw message in its story, and look at the order "
        "at the venue.",
    ),
    AlertKind.UNKNOWN_STATUS: Guide(
        "The venue reported a status that we do not know",
        Severity.WARNING,
        Life.EVENT,
        "Whether the order can still fill is not known.",
        "The order is in doubt and counts in full. Look at it at the venue.",
    ),
    AlertKind.UNREADABLE: Guide(
        "The venue sent something that cannot be read",
        Severity.WARNING,
        Life.EVENT,
        "All else is still followed. An open order that it names is in doubt until the venue gives "
        "a clear answer, and money that it moved shows as a difference in the balances.",
        "The Reconciliation page has the message. Look at its order at the venue, and report it.",
        ("The venue has changed its API.",),
        drags_on=True,
    ),
    AlertKind.UNPLACED: Guide(
        "An exit or a replacement has failed",
        Severity.CRITICAL,
        Life.EVENT,
        "It was refused or grew too old, or a Close ended short.",
        "A position may be unprotected. Place the order again, or close the position.",
    ),
    AlertKind.STOP_LOST: Guide(
        "A position has lost its stop",
        Severity.CRITICAL,
        Life.EVENT,
        "The venue ended or cut the stop, or what is left of the position is too small for one.",
        "It is not placed again by itself. Place a new stop, or close the position.",
    ),
    AlertKind.STOP_WAITING: Guide(
        "A position is waiting for its stop",
        Severity.CRITICAL,
        Life.CONDITION,
        "A stop has been unsent or in doubt for 10 s.",
        "The order's page says what it waits for. If it is in doubt, look for it at the venue and "
        "settle that first, since a Close waits for it too.",
    ),
    AlertKind.TARGET_MISSED: Guide(
        "A strategy is not at its target position",
        Severity.WARNING,
        Life.EVENT,
        "Its order was refused or grew too old, or the bot repeats its target after a stop-out.",
        "The bot may believe that it is. Compare its position with the Positions page.",
    ),
    AlertKind.OVERSHOT: Guide(
        "An exit took a strategy past flat",
        Severity.CRITICAL,
        Life.EVENT,
        "The exit filled before it could be cut to the position.",
        "The strategy now holds the opposite side, with no stop. Close that position.",
    ),
    AlertKind.DUST: Guide(
        "An amend left too little to place",
        Severity.WARNING,
        Life.EVENT,
        "The old order is cancelled, and nothing has taken its place.",
        "The rest is below the venue's minimum and is not tried again. Nothing to do.",
    ),
    AlertKind.SPLIT: Guide(
        "A share split",
        Severity.WARNING,
        Life.EVENT,
        "The broker has changed the number of shares that the account holds.",
        "Positions are adjusted. Review the prices and quantities of open orders and limits.",
    ),
    AlertKind.THROTTLED: Guide(
        "A strategy repeats one order",
        Severity.CRITICAL,
        Life.EVENT,
        "It sent identical orders under fresh ids, past its limit.",
        "The strategy is paused. Stop the bot and check its position before you resume it.",
    ),
    AlertKind.SIGNAL_CONFLICT: Guide(
        "One signal came twice with different terms",
        Severity.WARNING,
        Life.EVENT,
        "Two webhook signals bore one id, so only one of them became an order.",
        "The first stands and the second was refused. Give each order of an alert its own id.",
    ),
    AlertKind.SECOND_INSTANCE: Guide(
        "A bot is running twice",
        Severity.WARNING,
        Life.EVENT,
        "Two processes claim one strategy's lease.",
        "The second instance is refused. Stop one of them.",
        drags_on=True,
    ),
    AlertKind.BOT_SILENT: Guide(
        "A bot's heartbeat stopped",
        Severity.CRITICAL,
        Life.EVENT,
        "It held a lease, and asked for its orders to be cancelled if it fell silent.",
        "Its orders are being cancelled, as it asked. Its positions and their stops stay.",
    ),
    AlertKind.DISK_SPACE: Guide(
        "The disk is running out of space",
        Severity.WARNING,
        Life.CONDITION,
        "As a warning: the data folder's disk will soon be full. When critical: it is full, every "
        "account is paused, and cancels run on the reserve.",
        "Free some space, or enlarge the disk. Delete nothing in the data folder's postgres/. "
        "Then resume any account that was paused.",
        watchdog_clears=False,
        concerns_all=True,
    ),
    AlertKind.UNEXPLAINED_LOSS: Guide(
        "A small loss has no record",
        Severity.WARNING,
        Life.EVENT,
        "Something left the account, and a minute later the venue has no record of it. It is "
        "within the tolerance, or could be funding, so trading goes on. Such losses add up over "
        "24 hours, and then pause the account.",
        "Look for it in the account's history at the venue. If it repeats and nobody can account "
        "for it, revoke the key.",
        (
            "A fee or funding payment whose record is late.",
            "A small trade on a symbol that this account does not follow.",
        ),
    ),
    AlertKind.UNEXPLAINED_GAIN: Guide(
        "Something arrived that has no record",
        Severity.WARNING,
        Life.EVENT,
        "The venue shows more than our books, nothing has left, and a minute later there is no "
        "record of it. It is booked, and trading goes on.",
        "Look for it in the account's history at the venue. To let a strategy trade it, allocate "
        "it under Positions.",
        ("A deposit, reward or airdrop whose record is late.",),
    ),
    AlertKind.READ_FAILING: Guide(
        "Something cannot be read from the venue",
        Severity.WARNING,
        Life.CONDITION,
        "The venue confirms the account, but one kind of request has failed for 15 s or more. The "
        "message says which, and what depends on it.",
        "Check the key's permissions and the venue's status page. MadaiOps keeps trying.",
    ),
    AlertKind.ORDERS_REFUSED: Guide(
        "A strategy's orders are not getting through",
        Severity.WARNING,
        Life.EVENT,
        "An order waited until it was too old to send, or the strategy's orders have been refused "
        "for 10 s or more with none accepted.",
        "Deal with the cause that is named. The bot may believe that it holds what it does not, "
        "so compare it with the Positions page.",
        drags_on=True,
    ),
    AlertKind.SIGNAL_REFUSED: Guide(
        "A signal did not become an order",
        Severity.WARNING,
        Life.EVENT,
        "A webhook's sender shows nobody the answer, so it goes on as if the order had been "
        "placed.",
        "Read the signal under Bots, and mend it or the limit that refused it. Compare the "
        "strategy's position with the Positions page.",
    ),
    AlertKind.SYMBOL_HALTED: Guide(
        "The venue has stopped trading a symbol",
        Severity.WARNING,
        Life.EVENT,
        "It is halted or delisted, so new orders and exits on it are refused. It is critical if a "
        "strategy holds a position there.",
        "Read the venue's announcements. Orders are taken again within seconds of a reopening.",
    ),
    AlertKind.CONNECTED_TWICE: Guide(
        "One venue account is connected twice",
        Severity.CRITICAL,
        Life.CONDITION,
        "Two accounts here have the keys of one account at the venue. Each takes the other's "
        "orders for foreign, and its money is counted twice.",
        "Cancel the open orders of one, and switch it off under Admin.",
    ),
    AlertKind.LOSS_LIMIT: _loss_limit("An account"),
    AlertKind.STRATEGY_LOSS_LIMIT: _loss_limit("A strategy"),
    AlertKind.WORK_FAILED: Guide(
        "MadaiOps has failed at a step",
        Severity.WARNING,
        Life.EVENT,
        "An error that it did not expect has ended a step, which is tried again. It is critical "
        "once that has gone on for 10 s.",
        "Read the error in the log, and report it. If orders must go now, cancel "
        "them at the venue.",
        drags_on=True,
    ),
    AlertKind.CHANNEL_FAILING: Guide(
        "Messages are not reaching a channel",
        Severity.WARNING,
        Life.CONDITION,
        "The channel's service keeps failing, so whoever relies on it hears of nothing. Its "
        "messages are kept and tried again.",
        "Check the service and the channel's URL under Admin, Notifications, then send it a test.",
        concerns_all=True,
        watchdog_clears=False,
    ),
    AlertKind.PART_DOWN: Guide(
        "A part of MadaiOps is down",
        Severity.CRITICAL,
        Life.CONDITION,
        "Redis or one of the processes has stopped working. Nothing is lost, but what depends on "
        "it waits.",
        "Read that part's log, and restart it. If orders must go now, cancel them at the venue.",
        concerns_all=True,
        watchdog_clears=False,
    ),
    AlertKind.MONITOR_UNREACHED: Guide(
        "The outside monitor cannot be reached",
        Severity.WARNING,
        Life.CONDITION,
        "The heartbeat to it keeps failing, so it may report this service as dead.",
        "Check the heartbeat's URL, and this host's network.",
        concerns_all=True,
        watchdog_clears=False,
    ),
}
