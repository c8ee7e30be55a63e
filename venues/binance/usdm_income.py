"""Reading Binance USD-M's income history, to which each fill adds rows."""

import itertools
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from venues.backlog import Backlog
from venues.binance import usdm_parsing as parse
from venues.binance.common import PAGE_SIZE
from venues.paging import Page, Params, pages, readable
from venues.payload import from_ms, name, optional, rows, to_ms
from venues.types import Activity
from venues.unreadable import each

OVERLAP = timedelta(hours=1)
MOST_PAGES = 10  # In a search for symbols.
# The kinds that can share a millisecond with a flood of fills.
KINDS_AMONG_FILLS = ("INSURANCE_CLEAR", "FUNDING_FEE")


class IncomeHistory:
    def __init__(self, read: Callable[[Params], list[Any]]) -> None:
        self._read = read
        self._backlog = Backlog(OVERLAP)

    def activities(self, since: datetime, now: datetime) -> list[Activity]:
        """A read that the budget cuts short goes on where it stopped."""
        since, found = from_ms(to_ms(since)), list[Activity]()
        for listed in self._pages(self._backlog.unread_from(since), now):
            found += each(listed, parse.income)
            if len(listed) >= PAGE_SIZE and (times := _times(listed)) and times[0] < times[-1]:
                self._backlog.extend(since, times[-1], found)
        return self._backlog.extend(since, now, found)

    def symbols(self, since: datetime, now: datetime) -> set[str]:
        listed = itertools.chain(*itertools.islice(self._pages(since, now), MOST_PAGES))
        return set(each(list(listed), lambda row: optional(name, row.get("symbol"))))

    def _pages(self, since: datetime, now: datetime) -> Iterator[list[Any]]:
        """The list can be entered only by time, so a page starts in the last one's last
        millisecond. If that one millisecond fills a page, the rest of it is asked for by kind."""
        until_ms = to_ms(now) + 1000
        params = {"startTime": min(to_ms(since), until_ms), "endTime": until_ms, "limit": PAGE_SIZE}

        def turn(page: Page) -> Params | None:
            if len(page.rows) < PAGE_SIZE:
                return None
            start_ms = to_ms(_times(page.rows)[-1]) + _is_one_moment(page.rows)
            return {"startTime": start_ms} if start_ms <= until_ms else None

        for listed in pages(self._read, params, turn, rows):
            yield listed
            if len(listed) >= PAGE_SIZE and _is_one_moment(listed):
                moment = dict.fromkeys(("startTime", "endTime"), to_ms(_times(listed)[0]))
                for kind in KINDS_AMONG_FILLS:
                    yield self._read({**params, **moment, "incomeType": kind})


def _times(listed: list[Any]) -> list[datetime]:
    return readable(listed, lambda row: from_ms(row["time"]))


def _is_one_moment(listed: list[Any]) -> bool:
    return len(set(_times(listed))) == 1
