"""Buys in equal slices over time. Kill it at any point and start it again: no slice is doubled.

    MADAIOPS_TOKEN=... python twap.py --start 2027-01-04T15:30:00Z

It keeps no state. Each slice is named by the time that it is due, so every run makes the same
decisions, and MadaiOps answers a repeat with the order that it already has.
"""

import argparse
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from madaiops_client import Client, Order, OutcomeUnknown, Refused

LATEST = timedelta(seconds=60)  # A slice that was missed for longer expires unsent.


def buy_slice(client: Client, symbol: str, quantity: Decimal, due: datetime) -> Order:
    while True:
        try:
            return client.place(symbol, "buy", quantity, signal_time=due, send_by=due + LATEST)
        except OutcomeUnknown as doubt:
            print(f"Asking again: {doubt}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--start", type=datetime.fromisoformat, required=True, help="with a zone")
    parser.add_argument("--symbol", default="BTC/USDT")
    parser.add_argument("--quantity", type=Decimal, default="0.001", help="of each slice")
    parser.add_argument("--slices", type=int, default=5)
    parser.add_argument("--every", type=float, default=10, help="seconds between slices")
    plan = parser.parse_args()
    if plan.start.tzinfo is None:
        parser.error("--start needs a time zone, as in 2027-01-04T15:30:00Z")

    with Client(strategy="twap") as client:
        for number in range(plan.slices):
            due = plan.start + timedelta(seconds=number * plan.every)
            time.sleep(max((due - datetime.now(UTC)).total_seconds(), 0))
            order = buy_slice(client, plan.symbol, plan.quantity, due)
            print(f"Slice {number + 1} is order {order.id}", flush=True)
            order = client.wait(order)
            print(f"  {order.state}: {order.reason or order.average_price}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        raise SystemExit(f"Refused: {refusal}") from None
