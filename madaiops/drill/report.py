"""The drill's results, for people and for programs."""

import json
from collections.abc import Sequence

from madaiops.drill.judging import TITLES, Result
from venues.types import plain


def as_text(results: Sequence[Result]) -> str:
    passed = sum(not result.problems for result in results)
    has_two_markets = len({result.symbol for result in results}) > 1
    paragraphs = [_paragraph(result, has_two_markets) for result in results]
    return "\n\n".join([*paragraphs, f"{passed} of {len(results)} passed."])


def _paragraph(result: Result, names_its_symbol: bool) -> str:
    count, seconds = len(result.venue_orders), result.seconds_to_truth
    orders = "; ".join(map(str, result.venue_orders))
    unsettled = "not reached" if result.problems else "only a person can settle it at this venue"
    rows = [
        ("At the venue", f"{count} order{'s' * (count != 1)}{orders and f': {orders}'}"),
        *(
            ("" if index else "We showed", f"{at:+6.2f} s  {shown}")
            for index, (at, shown) in enumerate(result.shown)
        ),
        ("The truth took", unsettled if seconds is None else f"{seconds:.2f} s"),
    ]
    rows = [*(rows if result.shown else []), *(("Problem", each) for each in result.problems)]
    heading = f"{'FAIL' if result.problems else 'PASS'}  {TITLES[result.name]}"
    heading += f", on {result.symbol}" if names_its_symbol else ""
    return "\n".join([heading, *(f"      {label:<16}{text}" for label, text in rows)])


def as_json(results: Sequence[Result], venue: str, account: str | None) -> str:
    scenarios = [
        {
            "name": result.name,
            "title": TITLES[result.name],
            "symbol": result.symbol,
            "passed": not result.problems,
            "venue_orders": [
                {"id": each.id, "status": each.status, "executed": plain(each.executed)}
                for each in result.venue_orders
            ],
            "shown": [
                {
                    "seconds": round(at, 3),
                    "state": shown.state,
                    "executed": plain(shown.executed),
                    "in_doubt": shown.in_doubt,
                }
                for at, shown in result.shown
            ],
            "seconds_to_truth": result.seconds_to_truth and round(result.seconds_to_truth, 3),
            "problems": result.problems,
        }
        for result in results
    ]
    passed = not any(result.problems for result in results)
    whole = {"passed": passed, "venue": venue, "account": account, "scenarios": scenarios}
    return json.dumps(whole, indent=2)
