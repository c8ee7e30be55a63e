"""Commands for what a broker does by itself: hours, busts, corporate actions and fees."""

from dataclasses import replace
from decimal import ROUND_DOWN, Decimal
from typing import Any

from venues.alpaca.capabilities import CASH
from venues.simulator.alpaca import pending, shares, wire
from venues.simulator.commands import Amount, CommandGroup, positive
from venues.simulator.records import Event, Order
from venues.types import ZERO, ActivityKind, Side, Status, TimeInForce, plain, position_key


class BackOffice(CommandGroup):
    def close_market(self) -> None:
        """Day orders expire, and the others are done for the day."""
        exchange = self._exchange
        for market in list(exchange.markets.values()):
            market.matching = False
            exchange.keep(market)
        for order in self._open_orders():
            if order.notes.get("waiting"):
                continue
            if order.terms.time_in_force is TimeInForce.DAY:
                exchange.close(order, Status.EXPIRED)
            else:
                pending.note(exchange, order, waiting="done_for_day")

    def open_market(self) -> None:
        """The last day's fees get their record, and what has waited goes to the market."""
        for account in list(self._exchange.accounts.values()):
            if fees := shares.pending_fees(account):
                account.settings["pending_fees"] = "0"
                self.charge_fee(account.key, fees)
        for order in self._open_orders():
            if order.notes.get("waiting") in ("accepted", "done_for_day"):
                pending.note(self._exchange, order, waiting="")
        for market in list(self._exchange.markets.values()):
            market.matching = True
            self._exchange.set_price(market, market.price)
            self._exchange.keep(market)

    def reject(self, key: str, order_id: str) -> dict[str, Any]:
        """An exchange refuses an order that the broker had accepted."""
        return self._row(self._exchange.close(self._open_order(key, order_id), Status.REJECTED))

    def replace(self, key: str, order_id: str, price: Amount) -> dict[str, Any]:
        """The owner changes a limit by hand. Returns the new order."""
        old = self._open_order(key, order_id)
        terms = replace(old.terms, quantity=old.remaining, price=positive(price))
        return self._row(pending.replace(self._exchange, old, terms))

    def bust(self, key: str, order_id: str) -> None:
        """Take back an order's last fill. What is taken back is not offered again."""
        self._restate(key, order_id, ZERO, ZERO)

    def correct(self, key: str, order_id: str, quantity: Amount, price: Amount) -> None:
        """Give an order's last fill another quantity and price."""
        self._restate(key, order_id, positive(quantity), positive(price))

    def charge_fee(self, key: str, amount: Amount) -> None:
        moved, fields = {CASH: -positive(amount)}, {"activity_sub_type": "TAF"}
        self._exchange.move(self._account(key), moved, ActivityKind.FEE, type="FEE", fields=fields)

    def pay_dividend(self, key: str, symbol: str, per_share: Amount) -> None:
        account = self._account(key)
        held = account.wallet.totals.get(position_key(symbol), ZERO)
        paid = {CASH: (held * positive(per_share)).quantize(shares.CENT)}
        fields = {"qty": plain(held), "per_share_amount": str(per_share)}
        self._exchange.move(account, paid, ActivityKind.DIVIDEND, symbol, type="DIV", fields=fields)

    def split(self, symbol: str, ratio: Amount) -> None:
        """Each share becomes `ratio` shares, in every account. A reverse split cancels GTC orders;
        a forward split replaces the GTC buy limits and sell stops, and leaves the others."""
        exchange, market, by = self._exchange, self._market(symbol), positive(ratio)
        market.price = (market.price / by).quantize(shares.CENT)
        exchange.keep(market)
        for account in list(exchange.accounts.values()):
            if old := account.wallet.totals.get(position_key(symbol)):
                new = (old * by).quantize(Decimal("1e-9"), ROUND_DOWN)
                if symbol in account.wallet.entry_prices:
                    account.wallet.entry_prices[symbol] /= by
                moved = {position_key(symbol): new - old}
                notes = {"type": "SPLIT", "old": plain(old), "new": plain(new)}
                exchange.move(account, moved, ActivityKind.SPLIT, symbol, **notes)
        for order in self._open_orders(symbol):
            terms = order.terms
            if terms.time_in_force is not TimeInForce.GTC:
                continue
            if by < 1:
                exchange.close(order, Status.CANCELED)
            elif (terms.side is Side.SELL) == bool(terms.stop_price):
                price, stop = (p and round(p / by, 2) for p in (terms.price, terms.stop_price))
                terms = replace(terms, quantity=order.remaining * by, price=price, stop_price=stop)
                pending.replace(exchange, order, terms)

    def _open_orders(self, symbol: str = "") -> list[Order]:
        archives = self._exchange.archives.values()
        return [order for archive in archives for order in archive.open_orders(symbol)]

    def _restate(self, key: str, order_id: str, quantity: Decimal, price: Decimal) -> None:
        account = self._account(key)
        archive = self._exchange.archives[key]
        serial = archive.by_client_id.get(order_id, [wire.serial_of(order_id)])[-1]
        restated = {entry.notes.get("previous") for entry in archive.entries}
        trades = [each for each in archive.trades_of.get(serial, []) if each.serial not in restated]
        if not trades:
            raise ValueError(f"The order {order_id} has no fill that stands as it was made")
        trade, order = trades[-1], archive.orders[serial]
        if quantity > trade.quantity:
            raise ValueError(f"The fill was for only {plain(trade.quantity)}")
        instead = shares.movements(trade.symbol, trade.side, quantity, price)
        moved = {asset: instead[asset] - change for asset, change in trade.movements.items()}
        is_short = order.status is Status.FILLED and quantity < trade.quantity
        order = self._exchange.update(
            Event.RESTATED,
            order,
            executed=order.executed - trade.quantity + quantity,
            value=order.value - trade.quantity * trade.price + quantity * price,
            status=Status.CANCELED if is_short else order.status,
        )
        self._exchange.move(
            account,
            moved,
            ActivityKind.BUST,
            trade.symbol,
            type="trade_correct" if quantity else "trade_bust",
            order=order.serial,
            previous=trade.serial,
            fields={"qty": plain(quantity or trade.quantity), "price": plain(price or trade.price)},
        )
