"""What went wrong, as ccxt's exceptions."""

import ccxt

from madaiops_client import errors
from madaiops_client.records import Order

_BY_ERROR = {
    errors.Invalid: ccxt.InvalidOrder,
    errors.OverLimit: ccxt.InvalidOrder,
    errors.Conflict: ccxt.InvalidOrder,
    errors.Paused: ccxt.OperationRejected,
    errors.SecondInstance: ccxt.PermissionDenied,
    errors.NotFound: ccxt.OrderNotFound,
    errors.Unauthorized: ccxt.AuthenticationError,
    errors.Unreachable: ccxt.ExchangeNotAvailable,
    errors.OutcomeUnknown: ccxt.RequestTimeout,
}
_BY_CODE = {"venue_unavailable": ccxt.ExchangeNotAvailable}
_BY_FIELD = {
    "symbol": ccxt.BadSymbol,
    "max_orders_per_10s": ccxt.RateLimitExceeded,
    "holding": ccxt.InsufficientFunds,
}
# MadaiOps passes on a venue's refusal in the venue's words.
_BY_WORD = {
    "insufficient": ccxt.InsufficientFunds,
    "immediately": ccxt.OrderImmediatelyFillable,
    "is closed": ccxt.MarketClosed,
}


def of_error(error: errors.MadaiOpsError) -> Exception:
    kind = (
        _BY_CODE.get(getattr(error, "code", ""))
        or _BY_FIELD.get(getattr(error, "field", ""))
        or _BY_ERROR.get(type(error))
    )
    return (kind or ccxt.ExchangeError)(f"MadaiOps: {error}")


def of_order(order: Order) -> Exception | None:
    """For one that surely never was on the venue's book, and never will be."""
    if not order.is_final or order.executed_quantity:
        return None
    message = f"MadaiOps: order {order.id} is {order.state}: {order.reason}"
    if order.state == "REJECTED":
        kinds = (kind for word, kind in _BY_WORD.items() if word in (order.reason or "").lower())
        return next(kinds, ccxt.InvalidOrder)(message)
    if order.state == "EXPIRED" and not order.venue_order_id:
        return ccxt.ExchangeNotAvailable(message)
    return None
