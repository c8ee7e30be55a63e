"""Every use at 1,000,000 fills against 10,000. Two installations run, and take turns."""

import os
import pty
import subprocess
import time
from contextlib import ExitStack, suppress
from itertools import pairwise
from statistics import median

import psutil

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.benchmarks.past import bot_with_a_past
from tests.benchmarks.uses import Uses

SHORT, LONG = 12_500, 1_250_000  # Orders. Four in five have a fill.
AGAINST = "at 10,000 fills"
ROUNDS, SLOW_ROUNDS, SLOW = 15, 5, ("passes", "command line")
WHOLE = ("export orders", "export fills", "export ledger --account {account}", "verify")


def run():
    with ExitStack() as stack:
        both = []
        for count in (LONG, SHORT):
            bench = stack.enter_context(running())
            both.append(Uses(bench, bot_with_a_past(bench, count), count))
            stack.callback(both[-1].client.close)
        yield from compare(*both)
        yield from read_everything(*both)


def compare(long, short):
    for (interface, ours), theirs in zip(long.all().items(), short.all().values(), strict=True):
        yield f"{interface}:"
        for (name, one), other in zip(ours.items(), theirs.values(), strict=True):
            rounds = SLOW_ROUNDS if interface in SLOW else ROUNDS
            times = [(_milliseconds(one), _milliseconds(other)) for _ in range(rounds)]
            at_long, at_short = map(median, zip(*times, strict=True))
            yield Figure(f"  {name[:48]}", at_long, "ms", at_short, AGAINST, at_most=1.5)


def _milliseconds(use):
    began = time.perf_counter()
    own = use()
    return 1000 * (own if isinstance(own, float) else time.perf_counter() - began)


def read_everything(long, short):
    for command in WHOLE:
        (seconds, peak, silence), (_, short_peak, _) = (
            _on_a_terminal(each.bench.installation, command.format(account=each.bot.account))
            for each in (long, short)
        )
        yield Figure(command, seconds, "s")
        yield Figure("  peak memory", peak, "MB", short_peak, AGAINST, at_most=1.2)
        yield Figure("  longest wait for a word of progress", silence, "s")
    (seconds, peak), (_, short_peak) = _download(long), _download(short)
    yield Figure("download of all orders", seconds, "s")
    yield Figure("  peak memory of the web process", peak, "MB", short_peak, AGAINST, at_most=1.2)


def _on_a_terminal(installation, command):
    """Seconds in all, peak megabytes, and the longest silence. The command must succeed."""
    ours, theirs = pty.openpty()
    heard, peak = [time.perf_counter()], 0
    process = subprocess.Popen(
        [*installation.command, *command.split()],
        env=installation.env,
        stdout=subprocess.DEVNULL,
        stderr=theirs,
    )
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # The error is its end.
        while terminal.read(4096):
            heard.append(time.perf_counter())
            peak = max(peak, _peak_megabytes(process.pid))
    assert process.wait() == 0, command
    silences = [later - earlier for earlier, later in pairwise(heard)]
    return heard[-1] - heard[0], peak, max(silences)


def _peak_megabytes(pid):
    with open(f"/proc/{pid}/status") as status:
        return sum(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


def _download(uses):
    web, began, peak = psutil.Process(uses.bench.installation.pid("web")), time.perf_counter(), 0
    address, headers = f"{uses.url}/export/orders.csv", {"Cookie": uses.cookie}
    lines = 0
    for chunk in uses.http.request("GET", address, headers=headers, preload_content=False).stream():
        lines, peak = lines + chunk.count(b"\n"), max(peak, web.memory_info().rss / 1e6)
    assert lines > uses.history
    return time.perf_counter() - began, peak
