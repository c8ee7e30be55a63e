"""Connecting an account, and changing how it is set up."""

import re
import secrets
import statistics
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from urllib.parse import urlsplit

from django.db import IntegrityError, transaction

from orders import audit
from orders.audit import Actor
from orders.connectivity import connections, discovery
from orders.connectivity.instruments import store_listing, store_prices
from orders.errors import Conflict, Invalid, NotFound
from orders.models import Account, Pause
from orders.risk import limit_settings
from orders.rules.terms import find_symbol
from orders.signals import notify
from orders.store import strategies
from venues.interface import Listing, Venue, VenueError
from venues.registry import CAPABILITIES
from venues.symbols import meant_by

MOST_SYMBOLS = 200
SWITCHES = {
    "enabled": "follow the account and take orders for it",
    "shared": "others trade here too: alert on their orders, but do not pause",
    "single_operator": "one person may both ask for and approve a resume",
}
_IF_OTHERS_STAY = 'If other bots go on trading here, switch on "shared"'
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")


def find(name: str) -> Account:
    account = _NAME.fullmatch(name.strip()) and Account.objects.filter(name__iexact=name.strip())
    if not account:
        raise NotFound(f"there is no account named {name[:40]!r}", field="account")
    return account[0]


def add_account(
    name: str,
    venue: str,
    symbols: Sequence[str],
    key: str,
    secret: str,
    *,
    actor: Actor,
    passphrase: str = "",
    base_url: str = "",
    testnet: bool = False,
    paper: bool = False,
    watched: bool = False,
    **switches: bool,
) -> tuple[Account, list[str]]:
    """Test the connection, then store the account. Returns it with warnings about its key.
    A watched account needs no symbols."""
    name = name.strip()
    if not _NAME.fullmatch(name):
        raise Invalid("use up to 40 letters, digits, dots, dashes or underscores", field="name")
    taken = Conflict(f"there is already an account named {name}", field="name")
    if Account.objects.filter(name__iexact=name).exists():
        raise taken
    if venue not in CAPABILITIES:
        raise Invalid(f"choose one of {', '.join(CAPABILITIES)}", field="venue")
    account = Account(
        name=name,
        venue=venue,
        base_url=_origin(base_url),
        testnet=testnet,
        paper=paper,
        watched=watched,
        credentials=_sealed(venue, key, secret, passphrase),
        **switches,
    )
    # Accounts at one address share a budget, so they must agree on its size from the first call.
    neighbours = Account.objects.filter(venue=venue, base_url=account.base_url, testnet=testnet)
    account.rate_limits = (
        neighbours.order_by("pk").values_list("rate_limits", flat=True).last() or []
    )
    with _asking(account) as adapter:
        warnings = adapter.check_account()
        account.currency, listing = _first_listing(adapter, symbols, watched)
        _check_not_connected(account, adapter)
    try:
        with transaction.atomic():
            account.id_prefix = _installation_prefix()
            account.save()
            store_listing(account, listing)
            limit_settings.set_defaults(account)
            warnings += _join_global_pause(account)
            how = {"venue": venue, "base_url": account.base_url}
            audit.record(actor, "account added", account, "watched" if watched else "", **how)
            notify(account.pk, "status")
    except IntegrityError:
        raise taken from None
    try:
        store_prices(account, connections.connect(account).prices())
    except VenueError as error:
        warnings.append(f"Market prices could not be read yet: {error}")
    return account, warnings


def test_connection(account: Account, actor: Actor) -> list[str]:
    """Returns warnings about the key."""
    audit.record(actor, "connection tested", account)
    with _asking(account) as adapter:
        return adapter.check_account()


def follow(account: Account, symbols: Sequence[str], actor: Actor) -> None:
    if account.instruments.count() + len(symbols) > MOST_SYMBOLS:
        raise Invalid(f"an account follows at most {MOST_SYMBOLS}", field="symbols")
    with _asking(account) as adapter:
        listing = _listing(adapter, symbols)
    with transaction.atomic():
        store_listing(account, listing)
        audit.record(actor, "symbols added", account, ", ".join(r.symbol for r in listing.rules))
    with suppress(VenueError):  # The next pass reads them too, but a limit may need one before.
        store_prices(account, connections.connect(account).prices())


def replace_keys(
    account: Account, key: str, secret: str, actor: Actor, passphrase: str = ""
) -> list[str]:
    account.credentials = _sealed(account.venue, key, secret, passphrase)
    with _asking(account) as adapter:
        warnings = adapter.check_account()
        _check_not_connected(account, adapter)
    with transaction.atomic():
        account.revise(credentials=account.credentials, identity=account.identity)
        audit.record(actor, "keys replaced", account)
    return warnings


def start_trading(
    account: Account, actor: Actor, key: str = "", secret: str = "", passphrase: str = ""
) -> list[str]:
    """End the watching, with the key in use or a new one. Returns warnings."""
    if not account.watched:
        raise Conflict(f"{account} is not watched: it takes orders already")
    trading = copy(account)
    trading.watched = False
    if has_new_key := bool((key + secret + passphrase).strip()):
        trading.credentials = _sealed(account.venue, key, secret, passphrase)
    with _asking(trading) as adapter:
        warnings = adapter.check_account() + adapter.check_may_trade()
        _check_not_connected(trading, adapter)
    if account.identity and trading.identity and not trading.is_same_as(account):
        raise Conflict("it is for another account at the venue", field="key")
    with transaction.atomic():
        account.revise(watched=False, credentials=trading.credentials, identity=trading.identity)
        audit.record(actor, "switched to trading", account, new_key=has_new_key)
        notify(account.pk, "status")
    outcome = "raises an alert" if account.shared else f"pauses it. {_IF_OTHERS_STAY}"
    return [*warnings, f"From now on, an order placed outside MadaiOps {outcome}."]


def move(account: Account, base_url: str, actor: Actor) -> None:
    if (origin := _origin(base_url)) != account.base_url:
        with transaction.atomic():
            account.revise(base_url=origin)
            audit.record(actor, "address changed", account, origin)


def switch(account: Account, name: str, on: bool, actor: Actor) -> None:
    """Set one of SWITCHES."""
    if name not in SWITCHES:
        raise Invalid(f"choose one of {', '.join(SWITCHES)}", field="switch")
    with transaction.atomic():
        if Account.objects.filter(pk=account.pk, **{name: not on}).update(**{name: on}):
            audit.record(actor, "account changed", account, name, on=on)
            notify(account.pk, "status")
    setattr(account, name, on)


def learn_identity(account: Account, venue: Venue) -> None:
    account.identity = venue.identity()
    Account.objects.filter(pk=account.pk).update(identity=account.identity)


def _check_not_connected(account: Account, adapter: Venue) -> None:
    """Two names for one account would each take the other's orders for foreign."""
    account.identity = None
    with suppress(VenueError):  # A pass asks again, and a match then raises an alert.
        account.identity = adapter.identity()
    for other in Account.objects.filter(venue=account.venue).exclude(pk=account.pk):
        if account.is_same_as(other) or connections.share_a_key(account, other):
            hint = "" if other.enabled else "; it is switched off, so switch it on"
            raise Conflict(f"that account is already connected as {other}{hint}", field="key")


@contextmanager
def _asking(account: Account) -> Iterator[Venue]:
    try:
        yield connections.connect(account)
    except VenueError as error:
        raise Invalid(f"{account.capabilities.title}: {error}", code="venue_error") from None


def _first_listing(adapter: Venue, typed: Sequence[str], watched: bool) -> tuple[str, Listing]:
    """The account's currency, and its symbols: those typed, and on a watched one those found."""
    if not watched:
        return _with_currency(_listing(adapter, typed))
    cash, names = discovery.survey(adapter)
    found = adapter.listing(names[:MOST_SYMBOLS])
    if not typed:
        return cash, found
    currency, named = _with_currency(_listing(adapter, typed))
    both = {each.symbol: each for each in (*named.rules, *found.rules)}
    return currency, replace(named, rules=list(both.values())[:MOST_SYMBOLS])


def _with_currency(listing: Listing) -> tuple[str, Listing]:
    return statistics.mode(each.quote for each in listing.rules), listing


def _listing(adapter: Venue, typed: Sequence[str]) -> Listing:
    symbols = list(dict.fromkeys(each.strip().upper() for each in typed if each.strip()))
    if not 0 < len(symbols) <= MOST_SYMBOLS:
        raise Invalid(f"name 1 to {MOST_SYMBOLS}, such as BTC/USDT", field="symbols")
    listing = adapter.listing(symbols)
    if unknown := [symbol[:40] for symbol in symbols if not meant_by([symbol], listing.rules)]:
        raise Invalid(f"the venue does not list {', '.join(unknown)}", field="symbols")
    meant = {find_symbol(each, listing.rules) for each in symbols}
    return replace(listing, rules=[rules for rules in listing.rules if rules in meant])


def _sealed(venue: str, key: str, secret: str, passphrase: str) -> str:
    given = {"key": key.strip(), "secret": secret.strip()}
    if CAPABILITIES[venue].needs_passphrase:
        given["passphrase"] = passphrase.strip()
    for field, value in given.items():
        if not value:
            raise Invalid("must not be empty", field=field)
    if not (key.strip().isascii() and key.strip().isprintable()):
        raise Invalid("has characters that no API key has; copy it again", field="key")
    return connections.seal(connections.Credentials(**given))


def _origin(url: str) -> str:
    if not url.strip():
        return ""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.path.strip("/") or parts.query or parts.username:
        raise Invalid("give an origin without a path, such as https://host:443", field="base_url")
    return f"{parts.scheme}://{parts.netloc}"


def _installation_prefix() -> str:
    existing = Account.objects.values_list("id_prefix", flat=True).first()
    alphabet = string.ascii_lowercase + string.digits
    return existing or "m" + "".join(secrets.choice(alphabet) for _ in range(5))


def _join_global_pause(account: Account) -> list[str]:
    if not (pause := Pause.objects.filter(everything=True, lifted_at=None).last()):
        return []
    pause.pk, pause.account = None, account
    pause.strategy = strategies.register(account.pk, pause.strategy)
    pause.save()
    return [f"It starts paused, since {pause.actor} paused everything: {pause.reason}"]
