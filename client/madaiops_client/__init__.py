"""Exactly-once orders for trading bots, through MadaiOps."""

from madaiops_client.clients import AsyncClient, Client
from madaiops_client.errors import (
    Conflict,
    Invalid,
    MadaiOpsError,
    NotFound,
    OutcomeUnknown,
    OverLimit,
    Paused,
    Refused,
    SecondInstance,
    StillOpen,
    Unauthorized,
    Unreachable,
)
from madaiops_client.records import Account, Balance, Bracket, Event, Fill, Order, Position

__all__ = [
    "Account",
    "AsyncClient",
    "Balance",
    "Bracket",
    "Client",
    "Conflict",
    "Event",
    "Fill",
    "Invalid",
    "MadaiOpsError",
    "NotFound",
    "Order",
    "OutcomeUnknown",
    "OverLimit",
    "Paused",
    "Position",
    "Refused",
    "SecondInstance",
    "StillOpen",
    "Unauthorized",
    "Unreachable",
]
