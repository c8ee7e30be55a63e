"""From an account's row to its adapter. Keys are decrypted here and nowhere else."""

import json
from typing import NamedTuple

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from orders.models import Account
from orders.store import account_queries
from orders.store.wakeups import redis
from venues import registry
from venues.capabilities import RateLimit
from venues.interface import Connection, Venue, VenueError
from venues.transport import Transport

_adapters: dict[int, tuple[tuple[int, str], Venue]] = {}


class Credentials(NamedTuple):
    key: str
    secret: str
    passphrase: str = ""


def seal(credentials: Credentials) -> str:
    return Fernet(settings.ENCRYPTION_KEY).encrypt(json.dumps(credentials).encode()).decode()


def share_a_key(first: Account, second: Account) -> bool:
    try:
        return _unseal(first).key == _unseal(second).key
    except VenueError:
        return False


def _unseal(account: Account) -> Credentials:
    try:
        return Credentials(
            *json.loads(Fernet(settings.ENCRYPTION_KEY).decrypt(account.credentials))
        )
    except InvalidToken:
        raise VenueError(f"The encryption key does not open the keys of {account}") from None


def connect(account: Account, transport: Transport | None = None) -> Venue:
    key, secret, passphrase = _unseal(account)
    connection = Connection(
        key,
        secret,
        passphrase=passphrase,
        base_url=account.base_url,
        testnet=account.testnet,
        rules=[each.rules for each in account.instruments.all()] if account.pk else [],
        rate_limits=[RateLimit(**each) for each in account.rate_limits],
        read_only=account.watched,
    )
    return registry.connect(account.venue, connection, redis(), transport)


def venue_for(account: Account) -> Venue:
    """This process's adapter for the account, which keeps its sockets and clock estimate."""
    version = (account.revision, account.credentials)
    cached = _adapters.get(account.pk)
    if cached is None or cached[0] != version:
        cached = _adapters[account.pk] = (version, connect(account))
    return cached[1]


def last_venue_for(account_id: int) -> Venue:
    """Spares a query, and may be outdated: compare it with `venue_for` before sending."""
    cached = _adapters.get(account_id)
    return cached[1] if cached else venue_for(account_queries.account(account_id))
