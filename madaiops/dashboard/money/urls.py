from django.urls import path

from madaiops.dashboard.money import (
    charts,
    fills,
    holdings,
    markets,
    overview,
    results,
    statements,
    strategy,
)

urlpatterns = [
    path("overview/", overview.page, name="overview"),
    path("curve.json", charts.curve, name="curve"),
    path("strategies/<int:strategy_id>/", strategy.page, name="strategy"),
    path("results/", results.page, name="results"),
    path("statement/", statements.page, name="statement"),
    path("statement.csv", statements.download, name="statement-csv"),
    path("holdings/", holdings.page, name="holdings"),
    path("markets/", markets.page, name="markets"),
    path("fills/", fills.page, name="fills"),
]
