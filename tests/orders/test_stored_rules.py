from decimal import Decimal

from orders.models import Instrument


def test_rules_that_were_stored_before_a_rule_existed_load_with_its_default():
    names = {"symbol": "BTC/USDT", "venue_symbol": "BTCUSDT", "base": "BTC", "quote": "USDT"}
    rules = Instrument(stored_rules={**names, "tick": "0.01"}).rules
    assert (rules.tick, rules.contract_size) == (Decimal("0.01"), 1)
