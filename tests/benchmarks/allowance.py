"""How much of Binance's request weight is used, by the venue's own count."""

import threading
import time

import urllib3

from tests.benchmarks.figures import Figure

WEIGHT_PER_MINUTE = 6000


class Allowance:
    def __init__(self, simulator):
        self._url, self._minutes = f"{simulator.url}/api/v3/ping", [0]
        self._done, self._thread = threading.Event(), threading.Thread(target=self._watch)

    def __enter__(self):
        self._began = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self._thread.join()

    def _watch(self):
        while not self._done.wait(1):  # These pings count too: 1% of the allowance.
            used = int(urllib3.request("GET", self._url).headers["x-mbx-used-weight-1m"])
            if used < self._minutes[-1]:
                self._minutes.append(0)
            self._minutes[-1] = used

    def figures(self):
        shares = [100 * used / WEIGHT_PER_MINUTE for used in self._minutes]
        minutes = (time.monotonic() - self._began) / 60
        yield Figure("request allowance used", sum(shares) / minutes, "%", at_most=40)
        yield Figure("request allowance used, busiest minute", max(shares), "%", at_most=40)
