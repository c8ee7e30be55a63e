"""What the control API offers on Binance Spot alone."""

from collections.abc import Sequence
from decimal import Decimal

from venues.binance.capabilities import EARN_PREFIX
from venues.simulator.binance.price_range import RangedCash
from venues.simulator.clearing import SMALLEST_AMOUNT
from venues.simulator.commands import Amount, CommandGroup, nonzero, number, positive
from venues.types import ActivityKind, plain

DUST_TARGET = "BNB"
DUST_FEE_RATE = Decimal("0.02")


class SpotCommands(CommandGroup):
    def set_price_range(self, symbol: str, low: Amount, high: Amount) -> None:
        """A market order, or a stop as it triggers, expires if the price is outside this range."""
        clearing = self._exchange.clearing
        assert isinstance(clearing, RangedCash)
        clearing.price_ranges[self._market(symbol).rules.symbol] = number(low), number(high)

    def convert_dust(self, key: str, assets: Sequence[str]) -> None:
        """All that is free of these assets becomes BNB, less a fee."""
        if isinstance(assets, str) or not assets or DUST_TARGET in assets:
            raise ValueError(f"Give a list of assets other than {DUST_TARGET}")
        wallet, details = self._account(key).wallet, []
        movements = {DUST_TARGET: Decimal(0)}
        for asset in dict.fromkeys(assets):
            free = positive(wallet.free(asset))
            worth = (free * self._price(asset) / self._price(DUST_TARGET)).quantize(SMALLEST_AMOUNT)
            fee = (worth * DUST_FEE_RATE).quantize(SMALLEST_AMOUNT)
            movements[asset] = -free
            movements[DUST_TARGET] += worth - fee
            details.append([asset, plain(free), plain(worth), plain(fee)])
        self._move(key, movements, ActivityKind.CONVERSION, dust=details)

    def earn(self, key: str, asset: str, amount: Amount, units: Amount | None = None) -> None:
        """Subscribe to a flexible Earn product, or redeem a negative amount. The balance of the
        LD asset moves by as much, or by `units`."""
        moved = nonzero(amount)
        held = moved if units is None else positive(units).copy_sign(moved)
        movements = {asset: -moved, EARN_PREFIX + asset: held}
        self._move(key, movements, ActivityKind.CONVERSION, earn=asset)

    def _price(self, asset: str) -> Decimal:
        return Decimal(1) if asset == "USDT" else self._market(f"{asset}/USDT").price
