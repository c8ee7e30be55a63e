"""Whether a Kraken key and its account are fit for use. Pure functions."""

from collections.abc import Sequence
from typing import Any

from venues.interface import Unsupported
from venues.payload import rows, text

# Each with its name in the key's settings.
_TO_READ = {
    "query-funds": "Query funds",
    "query-open-trades": "Query open orders & trades",
    "query-closed-trades": "Query closed orders & trades",
    "query-ledger": "Query ledger entries",
    "create-ws-token": "WebSocket interface",
}
_TO_TRADE = {"modify-trades": "Create & modify orders", "close-trades": "Cancel & close orders"}


def key_warnings(info: Any, must_trade: bool) -> list[str]:
    """Unsupported for a key that cannot do the job."""
    granted = rows(info["permissions"])
    needs = {"read all that is needed": _TO_READ, "trade": _TO_TRADE if must_trade else {}}
    for job, needed in needs.items():
        if missing := "; ".join(words for right, words in needed.items() if right not in granted):
            raise Unsupported(f"This key may not {job}. At Kraken, switch on: {missing}.")
    # Kraken's schema and its example spell it differently.
    if any(str(info.get(field, 0)) != "0" for field in ("queryTo", "query_to")):
        raise Unsupported("This key hides what happens after a date. Clear its query end date.")
    if "withdraw-funds" in granted:
        return ["This key may withdraw funds. Switch that off in the key's settings at Kraken."]
    return []


def refuse_borrowing(margin_pairs: Sequence[str], assets_on_credit: Sequence[str]) -> None:
    if margin_pairs:
        raise Unsupported(
            f"This account has margin positions open, on {_some(margin_pairs)}, and borrowing "
            "cannot be booked. Close or settle them at Kraken, and trade without leverage."
        )
    if assets_on_credit:
        raise Unsupported(
            f"This account draws on a credit line, in {_some(assets_on_credit)}, and borrowing "
            "cannot be booked. Repay it at Kraken."
        )


def _some(names: Sequence[str]) -> str:
    return text(", ".join(sorted(set(names))[:5]))
