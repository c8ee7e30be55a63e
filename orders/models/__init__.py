from orders.models.accounts import Account, Instrument
from orders.models.amends import Amend
from orders.models.brackets import Bracket
from orders.models.controls import AuditEntry, Kill, Limits, Pause
from orders.models.ledger import LedgerEntry, LedgerTotal, Price
from orders.models.log import LogEntry
from orders.models.money import Adjustment, Allocation, Balance, Checkpoint, Fill, Position
from orders.models.orders import Order
from orders.models.strategies import Strategy

__all__ = [
    "Account",
    "Adjustment",
    "Allocation",
    "Amend",
    "AuditEntry",
    "Balance",
    "Bracket",
    "Checkpoint",
    "Fill",
    "Instrument",
    "Kill",
    "LedgerEntry",
    "LedgerTotal",
    "Limits",
    "LogEntry",
    "Order",
    "Pause",
    "Position",
    "Price",
    "Strategy",
]
