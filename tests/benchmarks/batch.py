"""Recording 100 resting orders: in one batch, and one call after another."""

import time

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure, percentile

ORDERS, TURNS = 100, 7  # The two take turns, so that both meet the same machine.


def run():
    with running() as bench:
        bot = bench.bot()

        def one_by_one(orders):
            return [bot.post(each).status for each in orders]

        def together(orders):
            reply = bot.request("POST", "/orders/batch", {"orders": orders})
            return [each["status"] for each in reply.json()["items"]]

        def milliseconds(send):
            orders = [bot.decision(price=str(48000 + n)) for n in range(ORDERS)]
            began = time.perf_counter()
            statuses = send(orders)
            took = time.perf_counter() - began
            assert statuses == [201] * ORDERS
            bench.wait_until_sent()
            bot.request("POST", "/orders/cancel", {"all": True})
            bench.wait_until_sent()
            return 1000 * took

        turns = [(milliseconds(together), milliseconds(one_by_one)) for _ in range(TURNS)]
        batch, calls = (percentile(each, 50) for each in zip(*turns, strict=True))
        yield Figure(f"a batch of {ORDERS}, median", batch, "ms", calls, "as calls", at_most=0.2)
        bench.require_no_alarm()
