"""One account on a simulator, seen through the public API and the venue's own ledger."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from madaiops.demo.api_client import ApiClient
from madaiops.drill.judging import Shown, Trial, VenueOrder, now, require
from reconciliation.rules.alert_kinds import AlertKind
from venues.capabilities import VenueCapabilities
from venues.registry import CAPABILITIES
from venues.simulator.control import Control
from venues.simulator.records import Market

QUANTITY = Decimal(2)
# True words about a broken stream, or about a killed worker that is slow to come back.
FAIR_ALERTS = (AlertKind.OUTAGE, AlertKind.STREAM_SILENT, AlertKind.PART_DOWN)


@dataclass
class Stage:
    """It holds one order, so whatever else the venue has is a double."""

    data: Path  # The installation's folder.
    api: ApiClient
    account: str
    venue_name: str
    market: Market
    venue: Control
    key: str

    @property
    def capabilities(self) -> VenueCapabilities:
        return CAPABILITIES[self.venue_name].of(self.market.rules)

    def decision(self, **terms: str) -> dict[str, Any]:
        """A market order, unless changed: once it has filled, most venues would take it again."""
        symbol = self.market.rules.symbol
        base = {"symbol": symbol, "side": "buy", "type": "market", "quantity": str(QUANTITY)}
        return {"strategy": "drill", "signal_time": now().isoformat(), **base, **terms}

    def post(self, decision: dict[str, Any]) -> dict[str, Any]:
        self.order = self.api.call("POST", "/orders", decision)
        return self.order

    def place_resting(self, **terms: str) -> None:
        price = round(self.market.price * Decimal("0.98"))
        self.post(self.decision(type="limit", price=str(price), **terms))
        require(lambda: self.current()["state"] == "WORKING", "the order to rest")

    def fault(self, kind: str, **options: Any) -> None:
        self.venue.fault(self.key, kind, **options)

    def await_strike(self, kind: str) -> None:
        require(lambda: kind not in self.venue.status(self.key)["faults"], "the fault to strike")

    def current(self) -> dict[str, Any]:
        return self.api.call("GET", f"/orders/{self.order['id']}")

    def status(self) -> dict[str, Any]:
        return self.api.call("GET", f"/accounts/{self.account}")

    def trial(self, struck_at: datetime, expected: Shown) -> Trial:
        self.expected = expected
        return Trial(self, struck_at, expected)

    def shown(self) -> list[tuple[datetime, Shown]]:
        log = self.api.call("GET", f"/orders/{self.order['id']}/events?limit=1000")["items"]
        return [
            (
                datetime.fromisoformat(entry["recorded_at"]),
                Shown(entry["state"], Decimal(entry["executed_quantity"]), entry["in_doubt"]),
            )
            for entry in log
        ]

    def at_venue(self) -> list[VenueOrder]:
        return [
            VenueOrder(each["venue_order_id"], each["status"], Decimal(each["executed"]))
            for each in self.venue.ledger(self.key)["orders"]
        ]

    def other_problems(self) -> list[str]:
        problems, ours = [], self.api.call("GET", "/orders")["items"]
        if _amounts([fill for each in ours for fill in each["fills"]]) != _amounts(
            self.venue.ledger(self.key)["trades"]
        ):
            problems.append("Our fills are not the venue's trades.")
        problems += self._wrong_orders(ours)
        if self.expected.in_doubt:  # A lasting doubt rightly alerts and pauses.
            return problems
        status = self.status()
        if (status["trading"], status["feed"]) != ("active", "live"):
            problems.append(f"Trading is {status['trading']}, and the feed is {status['feed']}.")
        alerts = self.api.call("GET", "/alerts")["items"]
        unfair = [each["message"] for each in alerts if each["kind"] not in FAIR_ALERTS]
        return problems + [f"A false alarm: {message}" for message in unfair]

    def _wrong_orders(self, ours: list[dict[str, Any]]) -> list[str]:
        return ["We list more than one order."] if len(ours) != 1 else []


class BracketStage(Stage):
    """It holds an entry, a stop and, where one can rest beside that, a target. The stop is the
    order that is judged."""

    @classmethod
    def on(cls, stage: Stage) -> BracketStage:
        return cls(**vars(stage))

    def watch_the_stop(self) -> None:
        self.order = {"id": self.current()["bracket"]["stop_order"]}

    def at_venue(self) -> list[VenueOrder]:
        stops = {
            e["venue_order_id"] for e in self.venue.ledger(self.key)["orders"] if e["stop_price"]
        }
        return [each for each in super().at_venue() if each.id in stops]

    def _wrong_orders(self, ours: list[dict[str, Any]]) -> list[str]:
        (position,) = self.api.call("GET", f"/accounts/{self.account}/positions")["items"]
        theirs = self.venue.ledger(self.key)["orders"]
        resting = [each["quantity"] for each in theirs if each["status"] == "open"]
        exits = 2 if self.capabilities.oco or self.capabilities.enforces_reduce_only else 1
        if len(ours) == len(theirs) == 1 + exits and resting == [position["quantity"]] * exits:
            return []
        return [
            f"For a position of {position['quantity']}, the venue has exits of {resting} among "
            f"{len(theirs)} orders, and we list {len(ours)}."
        ]


def _amounts(fills: list[dict[str, Any]]) -> list[list[Decimal]]:
    return sorted([Decimal(each[name]) for name in ("quantity", "price", "fee")] for each in fills)
