"""What a bot or a person asks for, and the first entry in the log of the order that it makes."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from django.utils import timezone

from orders.audit import Actor
from orders.models import Account
from orders.rules import identity
from orders.rules.brackets import Levels
from orders.rules.events import Event, Kind
from orders.rules.terms import as_json
from venues.types import ZERO, OrderType, Side, Terms, TimeInForce

SEND_WITHIN = timedelta(seconds=60)
LONGEST_WAIT = timedelta(hours=24)
LONGEST_KEY = 255


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a caller may add to its terms. The venue sees none of it."""

    quote_quantity: Decimal | None = None
    close_position: bool = False
    rounds: bool = False
    tag: str = ""  # A label for finding the order. Unlike `Decision.tag`, it names nothing.


NO_OPTIONS = Options()


@dataclass(frozen=True)
class LooseTerms(Terms, Options):
    """An order's terms before they are fitted to the venue's steps. With a `quote_quantity` or
    `close_position`, the quantity is 0 until then."""

    @property
    def exactly(self) -> Terms:
        return Terms(**{name: getattr(self, name) for name in Terms.__dataclass_fields__})


@dataclass(frozen=True)
class Target(Options):
    """Where the strategy should be. MadaiOps works out the side and the quantity."""

    symbol: str
    position: Decimal
    type: OrderType = OrderType.MARKET
    price: Decimal | None = None
    time_in_force: TimeInForce | None = None
    post_only: bool = False

    @property
    def shape(self) -> Terms:
        """The order, but for its side and its quantity."""
        kind, in_force = self.type, self.time_in_force
        return Terms(self.symbol, Side.BUY, kind, ZERO, self.price, None, in_force, self.post_only)


@dataclass(frozen=True)
class HeldPosition(Options):
    """A bracket with no entry. By default it covers all that has no such exit yet."""

    symbol: str
    quantity: Decimal | None = None
    side: Side | None = None  # Of its exits, if the caller says.


@dataclass(frozen=True)
class Decision:
    """`terms.symbol` may be as typed. Either `signal_time` or `idempotency_key` is needed."""

    strategy: str
    terms: Terms | Target | HeldPosition
    actor: Actor
    signal_time: datetime | None = None
    sequence: int = 0
    tag: str = ""  # Tells apart decisions on one signal, as a webhook's own order id does.
    idempotency_key: str = ""
    send_by: datetime | None = None
    closes: str = ""  # One of `Order.Closes`.
    levels: Levels = field(default_factory=Levels)  # Of its bracket.
    # The default `send_by` counts from here: a wait for the database must not make it young again.
    received_at: datetime = field(default_factory=timezone.now)

    @property
    def options(self) -> Options:
        return self.terms if isinstance(self.terms, Options) else NO_OPTIONS

    @property
    def asked(self) -> dict[str, Decimal | None]:
        """What its order keeps of it, beside the terms."""
        return {
            "stop_loss": self.levels.stop_loss,
            "take_profit": self.levels.take_profit,
            "target_position": self.terms.position if isinstance(self.terms, Target) else None,
        }


def decided(
    terms: Terms, strategy: str, send_by: datetime, checks: list[str], actor: Actor
) -> Event:
    data = {
        "terms": as_json(terms),
        "strategy": strategy,
        "send_by": send_by.isoformat(),
        "checks": checks,
    }
    return Event(Kind.DECIDED, actor.source, data, actor=actor.name)


def client_id(account: Account, name: list[object]) -> str:
    return identity.client_order_id(account.id_prefix, name, account.capabilities.client_id_length)
