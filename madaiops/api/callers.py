"""Whose token a request carries."""

from dataclasses import dataclass

from madaiops.access import tokens
from madaiops.api.errors import Forbidden, Unauthorized
from madaiops.api.threads import threaded
from orders import rows
from orders.audit import Actor


@dataclass(frozen=True)
class Caller:
    token_id: int
    actor: Actor
    account_id: int
    account_name: str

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


def _digest(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return tokens.digest(token.strip()) if scheme.lower() == "bearer" else ""


def seen_before(authorization: str) -> Caller | None:
    return _seen.get(_digest(authorization))


@threaded
def authenticate(authorization: str) -> Caller:
    digest = _digest(authorization)
    found = rows.prepared(
        "SELECT token.id, token.name, account.id, account.name FROM access_token token JOIN "
        "orders_account account ON account.id = account_id "
        "WHERE digest = %s AND revoked_at IS NULL",
        digest,
    )
    if not found:
        _seen.pop(digest, None)
        raise Unauthorized
    token_id, name, *account = found[0]
    caller = _seen[digest] = Caller(token_id, Actor(f"bot {name}"), *account)
    return caller


def still_valid(token_ids: set[int]) -> set[int]:
    sql = "SELECT id FROM access_token WHERE id = ANY(%s) AND revoked_at IS NULL"
    return {token_id for (token_id,) in rows.prepared(sql, list(token_ids))}
