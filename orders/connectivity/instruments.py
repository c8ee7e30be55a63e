"""Keeping the rules and prices of the followed symbols as the venue has them."""

from collections.abc import Collection
from dataclasses import asdict, replace
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone

from orders.models import Account, Instrument
from venues.interface import Listing
from venues.types import InstrumentSpec, plain


def store_listing(account: Account, listing: Listing) -> None:
    stored = {each.symbol: each.stored_rules for each in account.instruments.all()}
    listed = {rules.symbol: _rules_to_json(rules) for rules in listing.rules}
    changed = {symbol: rules for symbol, rules in listed.items() if stored.get(symbol) != rules}
    rate_limits = [asdict(limit) for limit in listing.rate_limits]
    if changed or rate_limits != account.rate_limits:
        with transaction.atomic():
            account.revise(rate_limits=rate_limits)
            for symbol, rules in changed.items():
                account.instruments.update_or_create(
                    symbol=symbol, defaults={"stored_rules": rules}
                )


def renew(account: Account, asked: Collection[Instrument], listing: Listing) -> None:
    """A symbol that the venue no longer lists stays with us, but takes no new orders."""
    listed = {each.symbol: each for each in listing.rules}
    rules = [listed.get(each.symbol) or replace(each.rules, trading=False) for each in asked]
    store_listing(account, replace(listing, rules=rules))
    rows = account.instruments.filter(pk__in=[each.pk for each in asked])
    rows.filter(delisted_at=None).exclude(symbol__in=listed).update(delisted_at=timezone.now())
    rows.filter(symbol__in=listed).exclude(delisted_at=None).update(delisted_at=None)
    rows.filter(rules_in_doubt=True).update(rules_in_doubt=False)


def store_prices(account: Account, prices: dict[str, Decimal]) -> None:
    now = timezone.now()
    for symbol, price in sorted(prices.items()):
        if price > 0:
            Instrument.objects.filter(account=account, symbol=symbol).update(
                price=price, priced_at=now
            )


def _rules_to_json(rules: InstrumentSpec) -> dict[str, Any]:
    return {k: plain(v) if isinstance(v, Decimal) else v for k, v in asdict(rules).items()}
