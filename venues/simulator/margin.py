"""Leveraged positions on cross margin: one signed position per symbol, settled in its quote."""

from dataclasses import dataclass
from decimal import Decimal

from venues.simulator.clearing import SMALLEST_AMOUNT, Clearing, rounded_up
from venues.simulator.records import Account, Denial, Denied, Market, Order, Trade, Wallet
from venues.types import ZERO, ActivityKind, OrderType, Side, Status, Terms, position_key

MAINTENANCE_RATE = Decimal("0.005")
LIQUIDATION_FEE_RATE = Decimal("0.0025")


@dataclass(frozen=True, slots=True)
class Position:
    market: Market
    size: Decimal
    entry_price: Decimal

    @property
    def value(self) -> Decimal:
        return abs(self.size) * self.market.price

    @property
    def unrealized(self) -> Decimal:
        return self.size * (self.market.price - self.entry_price)

    @property
    def maintenance(self) -> Decimal:
        return self.value * MAINTENANCE_RATE


class Margin(Clearing):
    def positions(self, wallet: Wallet) -> list[Position]:
        return [
            Position(self.exchange.markets[symbol], wallet.totals[position_key(symbol)], entry)
            for symbol, entry in wallet.entry_prices.items()
        ]

    def available(self, account: Account, wallet: Wallet, asset: str) -> Decimal:
        leverage = int(account.settings["leverage"])
        return wallet.free(asset) + sum(
            each.unrealized - each.value / leverage for each in self._backed_by(wallet, asset)
        )

    def liquidation_price(self, wallet: Wallet, position: Position) -> Decimal:
        """Where the account's cushion is gone, if no other price moves. Zero if nowhere."""
        per_unit = position.size - abs(position.size) * MAINTENANCE_RATE
        cushion = self._cushion(wallet, position.market.rules.quote)
        return max(position.market.price - cushion / per_unit, ZERO)

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        if terms.stop_price is not None:
            return  # A stop is checked when it triggers.
        if terms.reduce_only and not _reducible(account, terms):
            raise Denied(Denial.NOT_REDUCING)
        if not (terms.reduce_only or self._affords(account, terms, value)):
            raise Denied(Denial.FUNDS)

    def lock(self, order: Order) -> tuple[str, Decimal]:
        terms = order.terms
        asset = self.exchange.markets[terms.symbol].rules.quote
        if terms.reduce_only or order.awaits_trigger or terms.price is None:
            return asset, ZERO
        leverage = int(self.exchange.accounts[order.key].settings["leverage"])
        return asset, rounded_up(order.remaining * terms.price / leverage)

    def executable(self, account: Account, order: Order) -> Decimal:
        terms = order.terms
        if terms.reduce_only:
            return min(order.remaining, _reducible(account, terms))
        value = terms.quantity * self.exchange.markets[terms.symbol].price
        is_short_of_margin = terms.type is OrderType.STOP and not self._affords(
            account, terms, value
        )
        return ZERO if is_short_of_margin else order.remaining

    def settlement_asset(self, account: Account, market: Market) -> str:
        """Margin is counted in the quote asset, whatever results and fees are paid in."""
        return account.settings.get("settles_in") or market.rules.quote

    def settle(self, account: Account, trade: Trade) -> None:
        wallet, symbol = account.wallet, trade.symbol
        size = wallet.totals.get(position_key(symbol), ZERO)
        entry = wallet.entry_prices.pop(symbol, trade.price)
        change = trade.quantity if trade.side is Side.BUY else -trade.quantity
        if size * change < 0:
            closed = min(abs(size), trade.quantity).copy_sign(size)
            trade.realized = (closed * (trade.price - entry)).quantize(SMALLEST_AMOUNT)
            entry = trade.price if trade.quantity > abs(size) else entry
        else:
            entry = (size * entry + change * trade.price) / (size + change)
        if size + change:
            wallet.entry_prices[symbol] = entry
        trade.fee_asset = self.settlement_asset(account, self.exchange.markets[symbol])
        trade.fee = rounded_up(trade.quantity * trade.price * Decimal(account.settings["fee_rate"]))
        trade.movements = {
            position_key(symbol): change,
            trade.fee_asset: trade.realized - trade.fee,
        }

    def after_price(self, market: Market) -> None:
        asset = market.rules.quote
        for account in list(self.exchange.accounts.values()):
            is_exposed = market.rules.symbol in account.wallet.entry_prices
            if is_exposed and self._cushion(account.wallet, asset) <= 0:
                self.liquidate(account, asset)

    def liquidate(self, account: Account, asset: str) -> None:
        """End every order on a perpetual, and close every position. The insurance fund takes a
        fee, or the debt."""
        for order in self.exchange.archives[account.key].open_orders():
            market = self.exchange.markets[order.terms.symbol]
            if isinstance(self.exchange.clearing.of(market), Margin):
                self.exchange.close(order, Status.EXPIRED, liquidated=True)
        fee = ZERO
        for position in self._backed_by(account.wallet, asset):
            fee += rounded_up(position.value * LIQUIDATION_FEE_RATE)
            self.force(account, position, abs(position.size), "liquidation")
        if fee := min(fee, account.wallet.totals.get(asset, ZERO)):
            self.exchange.move(account, {asset: -fee}, ActivityKind.FEE)

    def force(self, account: Account, position: Position, quantity: Decimal, origin: str) -> Order:
        """The venue's own order, which reduces a position at the market price."""
        side, market = Side.SELL if position.size > 0 else Side.BUY, position.market
        terms = Terms(market.rules.symbol, side, OrderType.MARKET, quantity, reduce_only=True)
        order = self.exchange.accept(account, terms, "", origin)
        return self.exchange.fill(order, quantity, market.price, is_maker=False)

    def _backed_by(self, wallet: Wallet, asset: str) -> list[Position]:
        return [each for each in self.positions(wallet) if each.market.rules.quote == asset]

    def _cushion(self, wallet: Wallet, asset: str) -> Decimal:
        spare = (each.unrealized - each.maintenance for each in self._backed_by(wallet, asset))
        return sum(spare, wallet.totals.get(asset, ZERO))

    def _affords(self, account: Account, terms: Terms, value: Decimal) -> bool:
        opening = max(terms.quantity - _reducible(account, terms), ZERO) / terms.quantity
        needed = value * opening / int(account.settings["leverage"])
        asset = self.exchange.markets[terms.symbol].rules.quote
        return not needed or needed <= self.available(account, account.wallet, asset)


def _reducible(account: Account, terms: Terms) -> Decimal:
    size = account.wallet.totals.get(position_key(terms.symbol), ZERO)
    return max(size if terms.side is Side.SELL else -size, ZERO)
