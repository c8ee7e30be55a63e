"""Promise 8 for money, against the simulator's own ledger."""

from collections import defaultdict
from decimal import Decimal

from orders.ledger import reports
from orders.models import LedgerEntry
from orders.rules import results
from venues.types import position_key

CENT = Decimal("0.01")


def true_equity(world):
    """At the simulator's prices, with a perpetual at the venue's own entry price."""
    exchange, account = world.simulator.exchange, world.account
    wallet = exchange.accounts[world.key].wallet
    coins = (each for each in exchange.markets.values() if not each.rules.perpetual)
    prices = {e.rules.base: e.price for e in coins if e.rules.quote == account.currency}
    prices[account.currency] = Decimal(1)
    for each in account.instruments.all():
        prices[account.holding_key(each)] = exchange.markets[each.symbol].price
    if account.has_perpetuals:
        for symbol, entry_price in wallet.entry_prices.items():
            prices[position_key(symbol)] -= entry_price
    return sum(amount * prices[asset] for asset, amount in wallet.totals.items() if amount)


def wait_for_prices(world):
    def are_current():
        markets = world.simulator.exchange.markets
        return all(e.price == markets[e.symbol].price for e in world.account.instruments.all())

    world.run_until(are_current, 400)


def check(world):
    """When all is at rest."""
    wait_for_prices(world)
    account = world.account
    whole = reports.period(account)
    slack = CENT + account.capabilities.rounding_of(account.currency)
    equity, theirs = whole.closing_equity.exact, true_equity(world)
    assert abs(equity - theirs) <= slack, f"Equity is {equity}, but at the venue {theirs}"

    cuts = [whole.since + (whole.until - whole.since) * n / 5 for n in range(1, 5)]
    for currency in reports.currencies(account)[:3]:
        for step in reports.steps(account, None, None, cuts, currency):
            left = step.opening_equity + step.transfers + step.total.net - step.closing_equity
            assert left.exact == 0, f"{left} {currency} is in no result, up to {step.until}"
    in_steps = results.joined(reports.steps(account, None, None, cuts))
    for strategy, result in whole.by_strategy().items():
        assert not in_steps.by_strategy()[strategy].net - result.net, f"{strategy} does not add up"
    _check_fees_and_funding(world)


def _check_fees_and_funding(world):
    ledger, theirs, ours = world.venue.ledger(), defaultdict(Decimal), defaultdict(Decimal)
    for trade in ledger["trades"]:
        theirs["fee", trade["fee_asset"]] -= Decimal(trade["fee"])
    for entry in ledger["entries"]:
        for asset, amount in entry["movements"].items() if entry["kind"] == "funding" else ():
            theirs["funding", asset] += Decimal(amount)
    for each in LedgerEntry.objects.exclude(kind="fee", fill=None):  # Those are the venue's others.
        ours[each.kind, each.asset] += each.amount
    for key, amount in theirs.items():
        assert ours[key] == amount, f"The ledger has {ours[key]} as {key}, the venue {amount}"
