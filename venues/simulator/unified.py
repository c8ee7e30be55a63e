"""One wallet behind both spot and perpetuals. Only the quote asset counts as margin."""

from decimal import Decimal
from typing import TYPE_CHECKING, ClassVar

from venues.simulator.clearing import Cash, Clearing
from venues.simulator.margin import Margin
from venues.simulator.records import Account, Denial, Denied, Market, Order, Trade, Wallet
from venues.types import ZERO, Side, Terms

if TYPE_CHECKING:
    from venues.simulator.exchange import Exchange

ORDER_MARGIN_PREFIX = "margin:"


class SharedMargin(Margin):
    """An order's margin is kept apart in `Wallet.locked`, where an asset's own name has only what
    spot orders tie up."""

    def order_margin(self, wallet: Wallet, asset: str) -> Decimal:
        return wallet.locked.get(ORDER_MARGIN_PREFIX + asset, ZERO)

    def available(self, account: Account, wallet: Wallet, asset: str) -> Decimal:
        return super().available(account, wallet, asset) - self.order_margin(wallet, asset)

    def lock(self, order: Order) -> tuple[str, Decimal]:
        asset, amount = super().lock(order)
        return ORDER_MARGIN_PREFIX + asset, amount


class Unified(Clearing):
    """A dialect with other fees or locks names its own two classes in a subclass."""

    cash_class: ClassVar[type[Cash]] = Cash
    margin_class: ClassVar[type[SharedMargin]] = SharedMargin

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange)
        self.cash = self.cash_class(exchange)
        self.margin = self.margin_class(exchange)

    def of(self, market: Market) -> Clearing:
        return self.margin if market.rules.perpetual else self.cash

    def spendable(self, account: Account, asset: str) -> Decimal:
        """Not what serves as margin, nor a gain that is still unrealized."""
        wallet = account.wallet
        return min(wallet.free(asset), self.margin.available(account, wallet, asset))

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        rules = self.exchange.markets[terms.symbol].rules
        self._for(terms.symbol).admit(account, terms, value)
        is_spot_purchase = terms.side is Side.BUY and not rules.perpetual
        is_paid_now = terms.stop_price is None
        if is_spot_purchase and is_paid_now and self.spendable(account, rules.quote) < value:
            raise Denied(Denial.FUNDS)

    def lock(self, order: Order) -> tuple[str, Decimal]:
        return self._for(order.terms.symbol).lock(order)

    def settle(self, account: Account, trade: Trade) -> None:
        self._for(trade.symbol).settle(account, trade)

    def executable(self, account: Account, order: Order) -> Decimal:
        return self._for(order.terms.symbol).executable(account, order)

    def after_price(self, market: Market) -> None:
        self.of(market).after_price(market)

    def _for(self, symbol: str) -> Clearing:
        return self.of(self.exchange.markets[symbol])
