"""Marks that limit a test to the venues whose contract promises what it tests."""

import pytest

from venues.capabilities import DuplicateRule
from venues.types import OrderType, TimeInForce


def needs(contract_test):
    return pytest.mark.needs(contract_test=contract_test)


client_ids = needs(
    lambda capabilities: capabilities.duplicate_rule is not DuplicateRule.NO_CLIENT_ID
)
deadlines = needs(lambda capabilities: capabilities.requests_expire)
whole_reports = needs(lambda capabilities: not capabilities.streams_steps)
post_only = needs(lambda capabilities: capabilities.post_only)
locked_funds = needs(lambda capabilities: capabilities.locks_funds)
stops = needs(
    lambda capabilities: {OrderType.STOP, OrderType.STOP_LIMIT} <= set(capabilities.order_types)
)
immediate_orders = needs(
    lambda capabilities: (
        {TimeInForce.IOC, TimeInForce.FOK} <= {*capabilities.order_types[OrderType.LIMIT]}
    )
)
perpetuals = needs(lambda capabilities: capabilities.has_perpetuals)
both_markets = needs(lambda capabilities: capabilities.perpetuals)
one_allowance = needs(lambda capabilities: capabilities.name != "okx")  # Not one to an endpoint.
reads_by_symbol = needs(lambda capabilities: capabilities.name not in ("alpaca", "kraken"))
coins = needs(lambda capabilities: capabilities.name != "alpaca")  # Not a broker of shares.
