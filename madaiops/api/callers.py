"""Whose token a request carries."""

from dataclasses import dataclass

from madaiops.access import screening, store, tokens
from madaiops.api.errors import Forbidden, Unauthorized
from madaiops.web.threads import threaded
from orders.audit import Actor
from orders.errors import NotFound
from orders.models import Account, Order
from orders.rules.names import clean_name, folded
from orders.store import order_queries


@dataclass(frozen=True)
class Caller:
    token_id: int
    actor: Actor
    account_id: int
    account_name: str
    strategy: str = ""  # The only one that it may act for and see, if any.
    read_only: bool = False

    def covers(self, strategy: str) -> bool:
        return not self.strategy or folded(strategy) == folded(self.strategy)

    def require_strategy(self, strategy: str) -> None:
        if not self.covers(strategy):
            problem = f"this token is for strategy {self.strategy}, not {strategy[:40]!r}"
            raise Forbidden(problem, field="strategy")

    def scope(self, strategy: str | None) -> str:
        """The strategy that a filter is for: the one typed, or else the token's. Empty for all."""
        scope = clean_name(strategy, "strategy") if strategy else self.strategy
        self.require_strategy(scope)
        return scope

    def own_account(self, name: str) -> Account:
        self.require_account(name)
        return Account.objects.get(pk=self.account_id)

    def require_trading(self) -> None:
        if self.read_only:
            raise Forbidden("this token can only read")

    def own_order(self, order_id: int) -> Order:
        for order in order_queries.by_id(self.account_id, order_id):
            if self.covers(order.strategy):
                return order
            raise Forbidden(
                f"this token is for strategy {self.strategy}, and {order} is not its own"
            )
        raise NotFound(f"{self.account_name} has no order {order_id}")

    def require_valid(self) -> None:
        if not still_valid({self.token_id}):
            raise Unauthorized

    def require_account(self, name: str | None) -> None:
        if name is not None and name.strip().lower() != self.account_name.lower():
            raise Forbidden(
                f"this token is for {self.account_name}, not {name[:40]!r}", field="account"
            )


# Only says whose a token is. Whether it is still valid is asked in the database every time.
_seen: dict[str, Caller] = {}


def _token(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def seen_before(authorization: str) -> Caller | None:
    return _seen.get(tokens.digest(_token(authorization)))


async def is_known(authorization: str) -> bool:
    return bool(seen_before(authorization)) or await screening.is_live(_token(authorization))


async def authenticate(authorization: str) -> Caller:
    if not await is_known(authorization):  # A made-up token never waits with the bots' reads.
        raise Unauthorized
    return await _look_up(tokens.digest(_token(authorization)))


@threaded
def _look_up(digest: str) -> Caller:
    if not (token := store.live_token(digest)):
        _seen.pop(digest, None)
        raise Unauthorized
    caller = _seen[digest] = Caller(
        token.id,
        Actor(f"bot {token.name}"),
        token.account_id,
        token.account_name,
        token.strategy,
        token.read_only,
    )
    return caller


def still_valid(token_ids: set[int]) -> set[int]:
    valid = store.live_token_ids(token_ids)
    if revoked := token_ids - valid:  # Or their requests would keep taking the account's turns.
        for digest, caller in _seen.copy().items():
            if caller.token_id in revoked:
                _seen.pop(digest, None)
    return valid
