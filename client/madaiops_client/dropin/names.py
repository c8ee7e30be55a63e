"""A bot's `clientOrderId`, as the key of a decision."""

from urllib.parse import quote, unquote

from madaiops_client.operations import _folded
from madaiops_client.records import Order

# ccxt's name, then those of the venues, which ccxt passes on.
PARAMS = (
    *("clientOrderId", "newClientOrderId", "origClientOrderId", "clientAlgoId"),
    *("orderLinkId", "clOrdId", "cl_ord_id", "client_order_id"),
)


def key_of(strategy: str, client_id: object) -> str:
    """A key is unique in the account, and two bots there may well count alike."""
    return f"ccxt:{quote(_folded(strategy))}:{quote(str(client_id))}"


def client_id_of(order: Order) -> str:
    key = order.idempotency_key or ""
    return unquote(key.rpartition(":")[2]) if key.startswith("ccxt:") else order.client_order_id
