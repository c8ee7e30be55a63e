"""`python -m tests.benchmarks [NAME ...]` measures real processes and prints each figure.

A benchmark is a module in this folder whose `run()` yields `Figure`s.
"""

import argparse
import os
import platform
import signal
from importlib import import_module

QUICK = ("latency", "throughput", "console", "kill", "slow_venue", "idle", "queries")
LONG = (
    "truth",
    "brackets",
    "loss_limit",
    "batch",
    "false_alarms",
    "history",
    "soak",
    "dropin",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"default: {' '.join(QUICK)}; also: {' '.join(LONG)}",
    )
    names = parser.parse_args().names or QUICK
    if unknown := set(names) - {*QUICK, *LONG}:
        parser.error(f"there is no benchmark named {', '.join(sorted(unknown))}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        print(f"\n{name} (load average before: {os.getloadavg()[0]:.1f})", flush=True)
        for figure in import_module(f"tests.benchmarks.{name}").run():
            print(f"  {figure}", flush=True)


main()
