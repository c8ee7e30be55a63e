"""A curve for the browser to plot. It costs more than a live region may, so the page fetches it."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.money.forms import CurveForm
from madaiops.reporting import curves, desk, figures
from orders.errors import Invalid
from orders.rules.results import Money

LEAST_REFRESH_SECONDS, MOST_REFRESH_SECONDS = 3, 30


@requires(Role.VIEWER)
@require_safe
@never_cache
def curve(request: HttpRequest) -> HttpResponse:
    form = CurveForm(request.GET)
    try:
        chosen = read(form)
    except Invalid as invalid:
        return JsonResponse({"error": str(invalid)}, status=400)
    if strategy := chosen["strategy"]:
        accounts = [strategy.account]
    elif chosen["account"]:
        accounts = [chosen["account"]]
    else:
        watched = desk.by_mode(each for each in form.accounts.values() if each.enabled)
        accounts = watched.get(chosen["mode"], [])
    currency = chosen["currency"]
    drawn = curves.curve(accounts, chosen["span"], currency, strategy.name if strategy else "")
    return JsonResponse(_as_json(drawn, currency))


def _as_json(drawn: curves.Curve, currency: str) -> dict[str, Any]:
    times = [each.timestamp() for each in drawn.times]
    step = (times[-1] - times[0]) / len(times) if times else 0
    return {
        "times": times,
        "equity": _points(drawn.equity, currency),
        "result": _points(drawn.result, currency),
        "missing": figures.listed(drawn.missing),
        "decimals": figures.decimals(currency),
        "marks": [
            {**vars(each), "since": each.since.timestamp(), "until": each.until.timestamp()}
            for each in drawn.marks
        ],
        "refresh": min(max(step / 2, LEAST_REFRESH_SECONDS), MOST_REFRESH_SECONDS),
    }


def _points(values: list[Money], currency: str) -> list[float | None]:
    """A point that lacks more than the last one does is a gap, or the line would seem to jump."""

    def point(value: Money) -> float | None:
        is_gap = value.missing and (value.missing - values[-1].missing or not value.shown)
        return None if is_gap else float(round(value.known, figures.decimals(currency)))

    return [point(each) for each in values]
