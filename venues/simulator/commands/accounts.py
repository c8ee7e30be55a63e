"""Opening accounts, moving their money, and reading the truth about them."""

from typing import Any

from venues.simulator.commands import Amount, CommandGroup, nonzero, number, positive
from venues.simulator.faults import (
    OPERATIONS,
)
from venues.simulator.records import Account, Wallet
from venues.simulator.unified import ORDER_MARGIN_PREFIX
from venues.types import ActivityKind

_TRADE_FIELDS = ("symbol", "side", "quantity", "price", "fee", "fee_asset", "is_maker", "time_ms")


class Accounts(CommandGroup):
    def add_account(
        self,
        key: str = "",
        secret: str = "",
        balances: dict[str, Amount] | None = None,
        **settings: Any,
    ) -> dict[str, str]:
        """Returns its `key`, its `secret` and any `passphrase`. An account that exists is left as
        it is."""
        dialect = self._simulator.dialect
        key = key or self._unused_key()
        if key not in self._exchange.accounts:
            opening = dialect.opening_balances if balances is None else balances
            wallet = Wallet({asset: number(amount) for asset, amount in opening.items()})
            chosen = {**dialect.account_settings, **self._known(settings)}
            self._exchange.keep(Account(key, secret or self._token(), wallet, chosen))
        elif secret != self._account(key).secret:
            raise ValueError("An account with this key exists, and has another secret")
        return _credentials(self._account(key), key)

    def add_key(self, key: str) -> dict[str, str]:
        """Another `key` and `secret` for the same account. Commands go on taking the first."""
        account, other = self._account(key), self._unused_key()
        account.other_keys[other] = self._token()
        self._exchange.keep(account)
        return _credentials(account, other)

    def configure(self, key: str, **settings: Any) -> None:
        account = self._account(key)
        account.settings.update(self._known(settings))
        self._exchange.keep(account)

    def deposit(self, key: str, asset: str, amount: Amount, record: bool = True) -> None:
        """Without `record`, nothing in the venue's history explains the change."""
        kind = ActivityKind.TRANSFER if record else None
        self._exchange.move(self._account(key), {asset: positive(amount)}, kind)

    def withdraw(self, key: str, asset: str, amount: Amount, record: bool = True) -> None:
        kind = ActivityKind.TRANSFER if record else None
        self._move(key, {asset: -positive(amount)}, kind)

    def reward(self, key: str, asset: str, amount: Amount, record: bool = True) -> None:
        """Interest, an airdrop or a rebate."""
        self._move(key, {asset: positive(amount)}, ActivityKind.REWARD if record else None)

    def move_wallet(self, key: str, asset: str, amount: Amount) -> None:
        """From another of the owner's wallets at the venue; to it, if the amount is negative."""
        self._move(key, {asset: nonzero(amount)}, ActivityKind.TRANSFER, between_wallets=True)

    def ledger(self, key: str) -> dict[str, Any]:
        """The truth, whatever the faults: every order and trade, and what the account holds."""
        wallet, archive = self._account(key).wallet, self._exchange.archives[key]
        dialect = self._simulator.dialect
        return {
            "orders": [self._row(order) for order in archive.orders.values()],
            "trades": [
                {
                    "trade_id": str(trade.number),
                    "venue_order_id": dialect.order_id(archive.orders[trade.order_serial]),
                    "client_order_id": dialect.placed_as(archive.orders[trade.order_serial]),
                    **{name: getattr(trade, name) for name in _TRADE_FIELDS},
                }
                for trade in archive.trades.values()
            ],
            "entries": [
                {"kind": entry.kind, "movements": entry.movements, "time_ms": entry.time_ms}
                for entry in archive.entries
            ],
            "balances": {asset: total for asset, total in wallet.totals.items() if total},
            "locked": {
                asset: locked
                for asset, locked in wallet.locked.items()
                if locked and not asset.startswith(ORDER_MARGIN_PREFIX)
            },
        }

    def status(self, key: str) -> dict[str, Any]:
        """Counts that are cheap to poll, and the faults that are still to strike."""
        simulator, archive = self._simulator, self._exchange.archives[self._account(key).key]
        faults = simulator.faults.pending(key, simulator.clock.true_time())
        return {
            "orders": len(archive.orders),
            "open_orders": sum(map(len, archive.open.values())),
            "trades": len(archive.trades),
            "requests": {name: simulator.requests[key][name] for name in OPERATIONS},
            "streams": len(simulator.streams.lines(key)),
            "faults": [fault.kind for fault in faults],
        }

    def _unused_key(self) -> str:
        """After a restart, the seed gives the same keys again."""
        while True:
            if self._exchange.first_key(key := self._token()) not in self._exchange.accounts:
                return key

    def _known(self, settings: dict[str, Any]) -> dict[str, Any]:
        known = self._simulator.dialect.account_settings
        if unknown := settings.keys() - known.keys():
            raise ValueError(f"{', '.join(unknown)} is not one of: {', '.join(known)}")
        return settings


def _credentials(account: Account, key: str) -> dict[str, str]:
    credentials = {"key": key, "secret": account.secret_of(key)}
    if passphrase := account.settings.get("passphrase"):
        credentials["passphrase"] = passphrase
    return credentials
