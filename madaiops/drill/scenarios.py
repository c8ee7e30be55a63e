"""The faults. The simulator commits them, or a signal does: the service is not told."""

import signal
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool

from madaiops.celery import WORKER_READY
from madaiops.demo.api_client import ApiError
from madaiops.drill.judging import DrillError, Result, Shown, Trial, judge, now, require
from madaiops.drill.stage import QUANTITY, BracketStage, Stage
from madaiops.launcher.process import Process
from orders.rules.states import State
from venues.interface import VenueError
from venues.registry import CAPABILITIES
from venues.rest import PLACE_TIMEOUT_SECONDS
from venues.simulator.control import ControlError
from venues.simulator.core import first_markets
from venues.simulator.records import Market

type Scenario = Callable[[Stage], Trial]

AT_ONCE = 20
LATE_SECONDS = 3
FILLED = Shown(State.FILLED, QUANTITY)
MISHAPS = (ApiError, ControlError, DrillError, VenueError)


def order_meets(stage: Stage, fault: str, seconds: float = 0, expected: Shown = FILLED) -> Trial:
    stage.fault(fault, seconds=seconds)
    struck_at = now()
    stage.post(stage.decision())
    stage.await_strike(fault)
    return stage.trial(struck_at, expected)


def delayed_reply(stage: Stage) -> Trial:
    return order_meets(stage, "delay_reply", PLACE_TIMEOUT_SECONDS + 2)


def hard_kill(stage: Stage) -> Trial:
    """The venue executes and withholds its reply, so the worker has surely saved nothing."""
    stage.fault("mute")  # Or the stream would have told all before the kill.
    trial = order_meets(stage, "lose_reply")
    _kill_the_worker(stage)
    return trial


def bracket_crash(stage: Stage) -> Trial:
    """The entry fills unheard, and the worker dies with no word on the exits that it has sent."""
    stage, price = BracketStage.on(stage), stage.market.price
    stage.place_resting(stop_loss=str(price * 95 // 100), take_profit=str(price * 105 // 100))
    stage.fault("mute")
    stage.fault("lose_reply")
    struck_at = now()
    stage.venue.fill(stage.key, stage.order["client_order_id"])
    stage.await_strike("lose_reply")
    _kill_the_worker(stage)
    stage.watch_the_stop()
    return stage.trial(struck_at, Shown(State.WORKING))


def _kill_the_worker(stage: Stage) -> None:
    worker = Process(stage.data, "worker-submit")
    starts = worker.log_file.read_text().count(WORKER_READY)
    worker.send(signal.SIGKILL)
    require(lambda: worker.log_file.read_text().count(WORKER_READY) > starts, "a new worker")


def duplicate(stage: Stage) -> Trial:
    decision, struck_at = stage.decision(), now()
    with ThreadPool(AT_ONCE) as pool:
        pool.map(stage.post, [decision] * AT_ONCE)
    require(lambda: stage.current()["state"] == State.FILLED, "the order to fill")
    stage.post(decision)
    return stage.trial(struck_at, FILLED)


def cut_connection(stage: Stage) -> Trial:
    """Nothing arrived, but we cannot know that. Where a resend is not safe, doubt is the truth."""
    doubt = Shown(State.PENDING_NEW, in_doubt=True)
    expected = FILLED if stage.capabilities.may_resend else doubt
    return order_meets(stage, "cut_before", expected=expected)


def late_request(stage: Stage) -> Trial:
    return order_meets(stage, "land_late", LATE_SECONDS)


def fill_races_cancel(stage: Stage) -> Trial:
    stage.place_resting()
    stage.fault("fill_before_cancel", quantity=QUANTITY / 2)
    struck_at = now()
    stage.api.call("POST", f"/orders/{stage.order['id']}/cancel")
    stage.await_strike("fill_before_cancel")
    return stage.trial(struck_at, Shown(State.CANCELED, QUANTITY / 2))


def stream_gap(stage: Stage) -> Trial:
    stage.place_resting()
    stage.fault("cut_before", on="subscribe", times="always")
    stage.venue.cut_streams(stage.key)
    require(lambda: stage.status()["feed"] != "live", "the feed to admit the gap")
    struck_at = now()
    stage.venue.fill(stage.key, stage.at_venue()[0].id)
    stage.venue.reset_faults(stage.key)
    return stage.trial(struck_at, FILLED)


SCENARIOS: list[Scenario] = [
    delayed_reply,
    hard_kill,
    duplicate,
    cut_connection,
    late_request,
    fill_races_cancel,
    stream_gap,
    bracket_crash,
]
KILLS = (hard_kill, bracket_crash)


def offered_by(venue: str) -> list[tuple[Scenario, Market]]:
    return [
        (scenario, market)
        for market in first_markets(venue)
        for scenario in SCENARIOS
        if scenario is not bracket_crash or CAPABILITIES[venue].of(market.rules).has_stops
    ]


def run(casts: Sequence[tuple[Scenario, Stage]]) -> list[Result]:
    """Side by side. Kills come first and one at a time, as they hit every account."""

    def strike(scenario: Scenario, stage: Stage) -> Trial | Result:
        try:
            require(lambda: stage.status()["feed"] == "live", "a live feed")
            return scenario(stage)
        except MISHAPS as error:
            return Result(scenario.__name__, problems=[f"{error}."])

    def finish(index: int) -> Result:
        scenario, stage = casts[index]
        trial = kills.get(index) or strike(scenario, stage)
        try:
            return judge(scenario.__name__, trial) if isinstance(trial, Trial) else trial
        except MISHAPS as error:
            return Result(scenario.__name__, problems=[f"{error}."])

    kills = {index: strike(*cast) for index, cast in enumerate(casts) if cast[0] in KILLS}
    results = side_by_side(finish, len(casts))
    for result, (_, stage) in zip(results, casts, strict=True):
        result.symbol = stage.market.rules.symbol
    return results


def side_by_side(work: Callable[[int], Result], count: int) -> list[Result]:
    """In daemon threads, so that Ctrl-C need not wait for them."""
    with ThreadPool(count) as pool:
        return pool.map(work, range(count), chunksize=1)
