from dataclasses import fields
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from orders.models.base import Amount
from orders.rules.clock import is_recent
from orders.rules.postings import Market
from venues.capabilities import VenueCapabilities
from venues.registry import CAPABILITIES
from venues.symbols import has_settlement_asset
from venues.types import InstrumentSpec, position_key

PRICE_LIFETIME = timedelta(seconds=60)
_RULE_AMOUNTS = {each.name for each in fields(InstrumentSpec) if each.type is Decimal}


class Account(models.Model):
    """One account at one venue. Its row is the lock that orders every change to its books."""

    name = models.TextField()
    venue = models.TextField()
    base_url = models.TextField(default="")
    testnet = models.BooleanField(default=False)
    paper = models.BooleanField(default=False)
    credentials = models.TextField()  # Key and secret, encrypted.
    id_prefix = models.TextField()  # The installation's; it tells our orders from anyone else's.
    identity = models.TextField(null=True)  # The venue's id for it: empty if it has none.
    currency = models.TextField(default="")  # Its ledger's values are in this. It never changes.
    rate_limits = models.JSONField(default=list)
    revision = models.IntegerField(default=0)  # Raised when keys, address or rules change.
    enabled = models.BooleanField(default=True)
    shared = models.BooleanField(default=False)  # Others trade here too: alert, but do not pause.
    watched = models.BooleanField(default=False, db_default=False)  # We only read it.
    single_operator = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(default=timezone.now)  # Older checks do not open the gate.
    server_started_at = models.DateTimeField(null=True)  # Of the PostgreSQL that it was checked on.
    opened_at = models.DateTimeField(null=True)  # Of the opening state, on the venue's clock.

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(Lower("name"), name="account_name_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def capabilities(self) -> VenueCapabilities:
        """Of the venue as a whole. What concerns an order or a position goes by its symbol."""
        return CAPABILITIES[self.venue]

    def capabilities_of(self, symbol: str) -> VenueCapabilities:
        """It goes by the name, so it takes no query, and the symbol need not be followed."""
        perpetuals = self.capabilities.perpetuals
        return perpetuals if perpetuals and has_settlement_asset(symbol) else self.capabilities

    @property
    def has_perpetuals(self) -> bool:
        """Then each position that its venue keeps is one. It may hold coins beside them."""
        return (self.capabilities.perpetuals or self.capabilities).has_perpetuals

    @property
    def holds_shares(self) -> bool:
        return self.capabilities.keeps_positions and not self.has_perpetuals

    def revise(self, **changes: Any) -> None:
        """For a change that each process's adapter must take up."""
        Account.objects.filter(pk=self.pk).update(revision=models.F("revision") + 1, **changes)
        self.refresh_from_db()

    def is_same_as(self, other: Account) -> bool:
        """At the venue, by whatever key and address."""
        names = [(each.venue, each.testnet, each.identity) for each in (self, other)]
        return bool(self.identity) and names[0] == names[1]

    def holding_key(self, instrument: Instrument) -> str:
        """The balance that a position in this instrument is."""
        if self.capabilities_of(instrument.symbol).keeps_positions:
            return position_key(instrument.symbol)
        return instrument.rules.base

    def market(self, instrument: Instrument) -> Market:
        holding, quote = self.holding_key(instrument), instrument.rules.quote
        is_perpetual = self.capabilities_of(instrument.symbol).has_perpetuals
        return Market(instrument.symbol, holding, quote, is_perpetual)


class Instrument(models.Model):
    """A symbol that an account follows."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="instruments")
    symbol = models.TextField()
    stored_rules = models.JSONField()
    rules_in_doubt = models.BooleanField(default=False, db_default=False)
    delisted_at = models.DateTimeField(null=True)  # Since when the venue has not listed it.
    price = Amount(null=True)
    priced_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)  # When REST last confirmed this symbol.
    opened_at = models.DateTimeField(null=True)  # Trades before this are not ours to explain.
    shared_out_at = models.DateTimeField(null=True)  # The last liquidation or "Close all" traded.

    class Meta:
        ordering = ["symbol"]
        constraints = [models.UniqueConstraint("account", "symbol", name="instrument_unique")]

    @cached_property
    def rules(self) -> InstrumentSpec:
        stored = self.stored_rules
        return InstrumentSpec(
            **{**stored, **{name: Decimal(stored[name]) for name in _RULE_AMOUNTS & stored.keys()}}
        )

    @property
    def is_halted(self) -> bool:
        return not (self.rules.trading or self.delisted_at)

    @property
    def status(self) -> str:
        return "trading" if self.rules.trading else "halted" if self.is_halted else "delisted"

    def recent_price(self, now: datetime) -> Decimal | None:
        return self.price if is_recent(self.priced_at, now, PRICE_LIFETIME) else None
