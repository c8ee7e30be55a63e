"""The seeded simulation, on a throwaway PostgreSQL and Redis. Exit status 1 on a failure."""

import argparse
import itertools
import logging
import os
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import ExitStack

import django

SEEDS_TO_CATCH_A_BUG = 12


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", help="run just these")
    parser.add_argument("--orders", type=int, default=2000, help="run seeds until this many")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--venue", help="default: each kind in turn, by the seed")
    parser.add_argument("--bugs", action="store_true", help="plant each bug; it must be caught")
    parser.add_argument(
        "--show", type=int, metavar="ORDER", help="print this order's log at the end"
    )
    options = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    logging.disable(logging.WARNING)
    from madaiops.launcher.database import prepare
    from madaiops.launcher.servers import Servers

    with Servers.from_settings():
        prepare()
        passed = plant_bugs() if options.bugs else run_seeds(options)
        if options.show:
            show(options.show)
    sys.exit(0 if passed else 1)


def fresh_story(seed, venue):
    from django.db import connection

    from orders.store import statements
    from tests.simulation.story import Story

    tables = [
        name for name in connection.introspection.table_names() if name != "django_migrations"
    ]
    statements.query("SET synchronous_commit = off")  # Nothing here is about a power cut.
    statements.query("SET session_replication_role = replica")
    statements.query(f"TRUNCATE {', '.join(tables)} RESTART IDENTITY")
    statements.query("RESET session_replication_role")
    return Story(seed, venue)


def run_seeds(options):
    totals, failed, began = Counter(), [], time.monotonic()
    for seed in options.seeds or itertools.count(options.first_seed):
        story = fresh_story(seed, options.venue)
        label = f"seed {seed} ({story.capabilities.name}, {story.capabilities.duplicate_rule})"
        try:
            print(f"{label}: ok {story.tell()}", flush=True)
        except Exception:
            failed.append(seed)
            print(f"{label}: FAILED\n{traceback.format_exc(limit=-3)}", flush=True)
        totals += story.counts + Counter(seeds=1)
        if not options.seeds and (totals["orders"] >= options.orders or len(failed) >= 10):
            break
    counts = ", ".join(f"{count:,} {name}" for name, count in totals.most_common())
    print(f"{counts}, in {time.monotonic() - began:.0f} s")
    if failed:
        venue = f" --venue {options.venue}" if options.venue else ""
        print(f"Again: python -m tests.simulation{venue} --seeds {' '.join(map(str, failed))}")
    return not failed


def plant_bugs():
    from tests.simulation.bugs import BUGS

    caught = 0
    for bug in BUGS:
        with ExitStack() as stack:
            for patch in bug():
                stack.enter_context(patch)
            venue, first = getattr(bug, "start", ("binance-spot", 0))
            for seed in range(first, first + SEEDS_TO_CATCH_A_BUG):
                try:
                    fresh_story(seed, venue).tell()
                except AssertionError as error:
                    print(f"{bug.__name__}: caught by seed {seed}: {error}", flush=True)
                    caught += 1
                    break
            else:
                print(f"{bug.__name__}: MISSED", flush=True)
    return caught == len(BUGS)


def show(order_id):
    from orders.models import LogEntry

    for entry in LogEntry.objects.filter(order=order_id):
        when = f"{entry.recorded_at:%H:%M:%S.%f}"[:-3]
        print(when, entry.kind, entry.source, entry.verdict, entry.state, entry.data)


if __name__ == "__main__":
    main()
