"""python -m venues.simulator"""

import argparse
import asyncio
import sys
from pathlib import Path

from venues.simulator.core import DIALECTS, Simulator
from venues.simulator.server import Server


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m venues.simulator", description="A simulated venue."
    )
    add = parser.add_argument
    add("--venue", choices=DIALECTS, default="binance-spot")
    add("--host", default="127.0.0.1", help="whoever can reach it can control it")
    add("--port", type=int, default=0, help="by default a free one; the address is printed")
    add("--state", type=Path, metavar="FOLDER", help="keep accounts, orders and trades here")
    add("--seed", type=int, default=0, help="decides the prices and the generated keys")
    add("--still", action="store_true", help="prices move only when told")
    add("--no-limits", action="store_true", help="lift the rate limits")
    add("--latency", type=float, default=0, metavar="SECONDS", help="every reply waits this long")
    add("--skew", type=float, default=0, metavar="SECONDS", help="put the venue's clock ahead")
    options = parser.parse_args()
    try:
        simulator = Simulator(options.venue, seed=options.seed, state=options.state)
        simulator.limits.set(lifted=options.no_limits)
        simulator.latency_seconds = options.latency
        simulator.clock.skew_seconds = options.skew
        asyncio.run(Server(simulator, options.still).run(options.host, options.port))
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"The simulator cannot run: {error}")


if __name__ == "__main__":
    main()
