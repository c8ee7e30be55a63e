"""`python -m tests.benchmarks.against CHECKOUT [MEASURE ...]` compares this checkout with another.

Both run at once and take short turns, so that they meet the same machine. The ratio is the median
over the turns.
"""

import argparse
import statistics
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.tools import CHECKOUT

CONTESTANT = Path(__file__).with_name("contestant.py")
TURNS = {"idle": 5, "latency": 30, "market": 12, "resting": 12, "kill": 5, "verify": 3}


@contextmanager
def contestant(checkout):
    """Gives a function that takes one turn at a measure."""
    command = [checkout / ".venv/bin/python", "-c", CONTESTANT.read_text()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=checkout, **pipes) as process:

        def take_turn(measure):
            print(measure, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield take_turn


def compare(measure, ours, theirs):
    pairs = []
    for turn in range(1 + TURNS[measure]):  # The first warms up.
        order = (ours, theirs) if turn % 2 else (theirs, ours)
        took = {side: side(measure) for side in order}
        pairs += [(took[ours], took[theirs])] if turn else []
    low, ratio, high = statistics.quantiles([here / there for here, there in pairs])
    here, there = map(statistics.median, zip(*pairs, strict=True))
    return f"{measure:<8} {here:.4g} ms against {there:.4g}: {ratio:.2f}x ({low:.2f} to {high:.2f})"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.against")
    parser.add_argument("checkout", type=Path, help="after `uv sync` there")
    parser.add_argument("measures", nargs="*", choices=TURNS, default=list(TURNS))
    given = parser.parse_args()
    for measure in given.measures:  # Each on new installations, without another's orders.
        with contestant(CHECKOUT) as ours, contestant(given.checkout.resolve()) as theirs:
            print(compare(measure, ours, theirs), flush=True)


if __name__ == "__main__":
    main()
