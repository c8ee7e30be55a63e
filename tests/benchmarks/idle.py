"""What the whole service costs while it follows one account and nothing happens."""

import time

from tests.benchmarks.bench import by_part, running
from tests.benchmarks.figures import Figure

SECONDS = 30
ROWS = "SELECT sum(n_tup_ins - n_tup_del) AS rows FROM pg_stat_user_tables"


def run():
    with running() as bench:
        bench.bot().working()
        time.sleep(15)  # PostgreSQL's statistics trail by up to 10 s.
        rows, before = bench.installation.sql(ROWS)[0]["rows"], bench.cpu_seconds()
        time.sleep(SECONDS)
        shares = {n: 100 * (now - before[n]) / SECONDS for n, now in bench.cpu_seconds().items()}
        yield by_part("CPU, of one core", shares, "%", at_most=5)
        yield by_part("memory", bench.megabytes(), "MB", at_most=1000)
        added = int(bench.installation.sql(ROWS)[0]["rows"] - rows)
        yield Figure(f"rows added in {SECONDS} s", added, "", at_most=0)
