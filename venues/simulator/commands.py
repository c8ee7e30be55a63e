"""The control API. `key` names an account; amounts are decimals or their text."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.decimals import bounded
from venues.simulator.core import Simulator
from venues.simulator.faults import (
    DEFAULT_TARGETS,
    EVENTS,
    EVERYONE,
    LASTING,
    OPERATIONS,
    Fault,
    Kind,
)
from venues.simulator.records import Account, Market, Order, Wallet
from venues.simulator.views import Lag
from venues.types import ActivityKind, OrderType, Side, Status, Terms, TimeInForce, plain

Amount = str | int | Decimal
Names = str | Sequence[str]
READS = ("look_up", "open_orders", "orders", "fills", "holdings", "activities")


class CommandGroup:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._exchange = simulator.exchange

    def _account(self, key: str) -> Account:
        if key not in self._exchange.accounts:
            raise ValueError(f"There is no account with the key {key}")
        return self._exchange.accounts[key]

    def _market(self, symbol: str) -> Market:
        if symbol not in self._exchange.markets:
            raise ValueError(f"There is no symbol {symbol}")
        return self._exchange.markets[symbol]

    def _move(
        self, key: str, movements: dict[str, Decimal], kind: ActivityKind | None, **notes: Any
    ) -> None:
        account = self._account(key)
        for asset, change in movements.items():
            if change < 0 and -change > (free := account.wallet.free(asset)):
                raise ValueError(f"Only {plain(free)} {asset} is free")
        self._exchange.move(account, movements, kind, **notes)

    def _open_order(self, key: str, order_id: str) -> Order:
        dialect = self._simulator.dialect
        found = [
            order
            for order in self._exchange.archives[self._account(key).key].open_orders()
            if str(order_id) in (dialect.placed_as(order), dialect.order_id(order))
        ]
        if len(found) != 1:
            raise ValueError(f"{len(found)} open orders have the id {order_id}")
        return found[0]

    def _row(self, order: Order) -> dict[str, Any]:
        terms = order.terms
        return {
            "venue_order_id": self._simulator.dialect.order_id(order),
            "client_order_id": self._simulator.dialect.placed_as(order),
            **{name: getattr(terms, name) for name in Terms.__dataclass_fields__},
            "status": order.status,
            "executed": order.executed,
            "value": order.value,
            "origin": order.origin,
            "arrived_at": order.arrived_at,
            "updated_ms": order.updated_ms,
        }


class Trading(CommandGroup):
    def add_account(
        self,
        key: str = "",
        secret: str = "",
        balances: dict[str, Amount] | None = None,
        **settings: Any,
    ) -> dict[str, str]:
        """Returns its `key` and `secret`. An account that exists is left as it is."""
        dialect = self._simulator.dialect
        key = key or self._unused_key()
        if key not in self._exchange.accounts:
            opening = dialect.opening_balances if balances is None else balances
            wallet = Wallet({asset: number(amount) for asset, amount in opening.items()})
            chosen = {**dialect.account_settings, **self._known(settings)}
            self._exchange.keep(Account(key, secret or self._token(), wallet, chosen))
        elif secret != self._account(key).secret:
            raise ValueError("An account with this key exists, and has another secret")
        return {"key": key, "secret": self._account(key).secret}

    def add_key(self, key: str) -> dict[str, str]:
        """Another `key` and `secret` for the same account. Commands go on taking the first."""
        account, other = self._account(key), self._unused_key()
        account.other_keys[other] = self._token()
        self._exchange.keep(account)
        return {"key": other, "secret": account.other_keys[other]}

    def configure(self, key: str, **settings: Any) -> None:
        account = self._account(key)
        account.settings.update(self._known(settings))
        self._exchange.keep(account)

    def add_symbol(self, symbol: str, price: Amount, **rules: Amount) -> None:
        """A market like the venue's first, but for these `InstrumentSpec`."""
        model = self._simulator.dialect.markets[0].rules
        base, _, quote = symbol.partition("/")
        name = base + model.venue_symbol.removeprefix(model.base).replace(model.quote, quote)
        names: dict[str, Any] = {"symbol": symbol, "venue_symbol": name, "base": base}
        names["quote"] = quote or model.quote
        names |= {rule: number(value) for rule, value in rules.items()}
        self._exchange.keep(Market(replace(model, **names), positive(price)))

    def set_price(self, symbol: str, price: Amount, depth: Amount | None = None) -> None:
        """Fills what the price reaches. With `depth`, each price level offers only that much."""
        market, price = self._market(symbol), positive(price)
        market.depth = None if depth is None else positive(depth)
        self._exchange.set_price(market, price)
        self._exchange.keep(market)

    def prices(self) -> dict[str, Decimal]:
        return {symbol: market.price for symbol, market in self._exchange.markets.items()}

    def drift(self, steps: int = 1) -> None:
        for _ in range(steps):
            self._simulator.drift()

    def delist(self, symbol: str, remove: bool = True) -> None:
        """Cancels its orders. Without `remove`, it stays listed as not trading."""
        market = self._market(symbol)
        for archive in self._exchange.archives.values():
            for order in archive.open_orders(symbol):
                self._exchange.close(order, Status.CANCELED)
        market.rules, market.listed = replace(market.rules, trading=False), not remove
        self._exchange.keep(market)

    def halt(self, symbol: str) -> None:
        """Its orders stay, and can be cancelled. Nothing trades, and new orders are refused."""
        market = self._market(symbol)
        market.rules = replace(market.rules, trading=False)
        self._exchange.keep(market)

    def reopen(self, symbol: str) -> None:
        """After a halt or a delisting. What the price has reached meanwhile fills."""
        market = self._market(symbol)
        market.rules, market.listed = replace(market.rules, trading=True), True
        self._exchange.set_price(market, market.price)
        self._exchange.keep(market)

    def set_rules(self, symbol: str, **rules: Amount) -> None:
        """Changes these amounts of its `InstrumentSpec`, such as `tick`. Open orders stay."""
        market = self._market(symbol)
        for rule in rules:
            if not isinstance(getattr(market.rules, rule, None), Decimal):
                raise ValueError(f"{rule} is not a rule that can be set")
        amounts: dict[str, Any] = {rule: positive(value) for rule, value in rules.items()}
        market.rules = replace(market.rules, **amounts)
        self._exchange.keep(market)

    def reset_markets(self) -> None:
        """The venue's own symbols as they began. No order trades because of it."""
        for market in self._simulator.dialect.markets:
            self._exchange.keep(replace(market))

    def fill(
        self,
        key: str,
        order_id: str,
        quantity: Amount | None = None,
        price: Amount | None = None,
        trade_id: int = 0,
    ) -> dict[str, Any]:
        """Fill an open order, named by either id: by default all of it, at its own price."""
        order = self._open_order(key, order_id)
        size = order.remaining if quantity is None else positive(quantity)
        if size > order.remaining:
            raise ValueError(f"Only {plain(order.remaining)} of this order remains")
        at = positive(price or order.terms.price or self._market(order.terms.symbol).price)
        return self._row(self._exchange.fill(order, size, at, True, int(trade_id)))

    def trade(
        self,
        key: str,
        symbol: str,
        side: str,
        quantity: Amount,
        price: Amount | None = None,
        stop_price: Amount | None = None,
        client_order_id: str = "",
    ) -> dict[str, Any]:
        """The owner places an order by hand: at the market, unless it has a price."""
        kinds = (
            (OrderType.STOP, OrderType.STOP_LIMIT)
            if stop_price
            else (OrderType.MARKET, OrderType.LIMIT)
        )
        terms = Terms(
            self._market(symbol).rules.symbol,
            Side(side.lower()),
            kinds[bool(price)],
            positive(quantity),
            positive(price) if price else None,
            positive(stop_price) if stop_price else None,
            TimeInForce.GTC if price else None,
        )
        client_id = client_order_id or f"web_{self._token()[:24]}"
        dialect = self._simulator.dialect
        return self._row(dialect.place_by_hand(self._account(key), terms, client_id))

    def trade_oco(
        self, key: str, symbol: str, side: str, quantity: Amount, price: Amount, stop_price: Amount
    ) -> list[dict[str, Any]]:
        """The owner places a stop and a target by hand, of which one cancels the other."""
        if not (oco := self._simulator.dialect.capabilities.oco):
            raise ValueError("This venue has no OCO orders")
        symbol, size = self._market(symbol).rules.symbol, positive(quantity)
        stop = Terms(symbol, Side(side.lower()), OrderType.STOP, size, None, positive(stop_price))
        target = Terms(
            symbol, stop.side, OrderType.LIMIT, size, positive(price), None, TimeInForce.GTC
        )
        legs = [(terms, f"web_{self._token()[:24]}") for terms in (stop, target)]
        placed = self._exchange.place_oco(self._account(key), oco, legs[0], legs[1], "hand")
        return [self._row(order) for order in placed]

    def cancel(self, key: str, order_id: str) -> dict[str, Any]:
        """The owner cancels an order by hand."""
        return self._row(self._simulator.dialect.cancel_by_hand(self._open_order(key, order_id)))

    def expire(self, key: str, order_id: str) -> dict[str, Any]:
        return self._row(self._exchange.close(self._open_order(key, order_id), Status.EXPIRED))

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
            "locked": {asset: locked for asset, locked in wallet.locked.items() if locked},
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

    def _token(self) -> str:
        return self._simulator.random.randbytes(32).hex()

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


class Mischief(CommandGroup):
    def fault(
        self,
        key: str,
        kind: str,
        on: Names = (),
        times: int | str | None = None,
        seconds: float = 0,
        for_seconds: float = math.inf,
        quantity: Amount | None = None,
        fields: Names = (),
        status: int = 500,
        body: Any = None,
    ) -> None:
        """Set one of `faults.Kind` for an account, or for "*".

        It strikes the operations in `on` ("*" is all), `times` times or "always", and for at most
        `for_seconds`. By default it strikes the next new order, once.
        """
        which = Kind(kind)
        targets = OPERATIONS if on == "*" else _names(on) or DEFAULT_TARGETS[which]
        if unknown := set(targets) - {*OPERATIONS, EVENTS}:
            raise ValueError(f"{', '.join(unknown)} is not one of: {', '.join(OPERATIONS)}")
        if which is Kind.BAN:
            for_seconds = min(for_seconds, seconds or 120)
        if times is None:
            times = "always" if which in LASTING or for_seconds < math.inf else 1
        fault = Fault(
            which,
            targets,
            times=math.inf if times == "always" else int(times),
            until=self._simulator.clock.true_time() + for_seconds,
            seconds=float(seconds),
            quantity=None if quantity is None else str(positive(quantity)),
            fields=_names(fields),
            status=int(status),
            body=body,
        )
        self._simulator.faults.add(key if key == EVERYONE else self._account(key).key, fault)
        if which is Kind.OUTAGE:
            self.cut_streams(key)

    def lag(self, key: str, seconds: float, on: Names = READS) -> None:
        """These reads show each change from now on only `seconds` after it was made."""
        if unknown := set(_names(on)) - set(READS):
            raise ValueError(f"{', '.join(unknown)} is not one of: {', '.join(READS)}")
        lags = {name: Lag(float(seconds), self._account(key).wallet) for name in _names(on)}
        self._simulator.lags.setdefault(key, {}).update(lags)

    def cut_streams(self, key: str) -> None:
        for line in self._simulator.streams.lines(key):
            line.close()

    def send_event(self, key: str, message: Any) -> None:
        """Put any message on the account's streams."""
        for line in self._simulator.streams.lines(key):
            line.send(message)

    def reset_faults(self, key: str | None = None) -> None:
        """End the faults and lags of one account, or all. Late requests still land."""
        simulator = self._simulator
        simulator.faults.clear(key)
        simulator.lags = {
            each: lags for each, lags in simulator.lags.items() if key not in (None, each)
        }
        simulator.streams.release(key)

    def set_rate_limits(self, lifted: bool = False, **amounts: int) -> None:
        """The documented limits, or none; `amounts` replaces some, as in `orders=5`."""
        self._simulator.limits.set(lifted, **amounts)

    def set_rate_phase(self, seconds: int) -> None:
        """The windows of the rate limits turn this long after the clock's round times."""
        self._simulator.limits.phase_seconds = int(seconds)

    def set_latency(self, seconds: float) -> None:
        """Every reply waits this long."""
        self._simulator.latency_seconds = float(seconds)

    def set_clock_skew(self, seconds: float) -> None:
        self._simulator.clock.skew_seconds = float(seconds)


_TRADE_FIELDS = ("symbol", "side", "quantity", "price", "fee", "fee_asset", "is_maker", "time_ms")


def number(value: Amount) -> Decimal:
    if (result := bounded(str(value))).is_finite():
        return result
    raise ValueError(f"{value!r} is not a number")


def positive(value: Amount) -> Decimal:
    if (result := number(value)) <= 0:
        raise ValueError(f"{value} is not above zero")
    return result


def nonzero(value: Amount) -> Decimal:
    if result := number(value):
        return result
    raise ValueError("The amount is zero")


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def run(simulator: Simulator, name: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    for group in (simulator.dialect.commands(), Trading(simulator), Mischief(simulator)):
        if not name.startswith("_") and (command := getattr(group, name, None)):
            simulator.clock.run_due()
            try:
                return command(*args, **options)
            finally:
                simulator.commit()
    raise ValueError(f"There is no command {name}")
