"""The most of Binance's request weight that was used in a minute, by the venue's own count."""

import threading

import urllib3

from tests.benchmarks.figures import Figure

WEIGHT_PER_MINUTE = 6000


class Allowance:
    def __init__(self, simulator):
        self._url, self._most = f"{simulator.url}/api/v3/ping", 0
        self._done, self._thread = threading.Event(), threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self._thread.join()

    def _watch(self):
        while not self._done.wait(1):  # These pings count too: 1% of the allowance.
            used = urllib3.request("GET", self._url).headers["x-mbx-used-weight-1m"]
            self._most = max(self._most, int(used))

    def figure(self):
        share = 100 * self._most / WEIGHT_PER_MINUTE
        return Figure("request allowance used, busiest minute", share, "%", at_most=40)
