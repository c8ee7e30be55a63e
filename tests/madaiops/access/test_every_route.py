"""Every route against every role. The routes come from the URL configuration."""

import re
import uuid

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from madaiops.access.middleware import NOT_PAGES
from madaiops.access.roles import Role
from orders.models import AuditEntry
from tests.support.people import signed_in

ANYONE, VIEWER, OPERATOR, APPROVER, ADMIN = 0, *Role
# The least role that may read each route, and the least that may post to it.
# None: it takes no post from anybody.
EXPECTED = {
    "login/": (ANYONE, ANYONE),
    "login/code/": (ANYONE, ANYONE),
    "logout/": (VIEWER, VIEWER),
    "profile/": (VIEWER, VIEWER),
    "live/signed-in": (VIEWER, VIEWER),
    "": (VIEWER, None),
    "orders/<int:order_id>/": (VIEWER, None),
    "orders/<int:order_id>/after/<int:after>/": (VIEWER, None),
    "orders/<int:order_id>/cancel/": (OPERATOR, OPERATOR),
    "orders/<int:order_id>/amend/": (OPERATOR, OPERATOR),
    "orders/<int:order_id>/amend/<uuid:key>/": (OPERATOR, OPERATOR),
    "orders/<int:order_id>/move/": (OPERATOR, OPERATOR),
    "orders/<int:order_id>/move/<uuid:key>/": (OPERATOR, OPERATOR),
    "protect/": (OPERATOR, OPERATOR),
    "protect/<uuid:key>/": (OPERATOR, OPERATOR),
    "ticket/": (OPERATOR, OPERATOR),
    "ticket/<uuid:key>/": (OPERATOR, OPERATOR),
    "pause/": (OPERATOR, OPERATOR),
    "kill/": (OPERATOR, OPERATOR),
    "kill/<int:entry_id>/": (VIEWER, None),
    "positions/": (VIEWER, None),
    "positions/<int:instrument_id>/close/": (OPERATOR, OPERATOR),
    "positions/<int:instrument_id>/allocate/": (VIEWER, OPERATOR),
    "flatten/<str:account>/": (OPERATOR, OPERATOR),
    "flatten/<str:account>/<uuid:key>/": (OPERATOR, OPERATOR),
    "health/": (VIEWER, None),
    "demo/": (OPERATOR, OPERATOR),
    "alerts/": (VIEWER, OPERATOR),
    "alerts/history/": (VIEWER, None),
    "alerts/<int:alert_id>/": (VIEWER, OPERATOR),
    "handover/": (VIEWER, OPERATOR),
    "transfers/": (VIEWER, OPERATOR),
    "setup/": (VIEWER, ADMIN),
    "breaks/<int:finding_id>/": (VIEWER, OPERATOR),
    "doubts/<int:order_id>/": (VIEWER, OPERATOR),
    "reconciliation/": (VIEWER, OPERATOR),
    "resume/": (VIEWER, OPERATOR),
    "resume/<str:account>/": (VIEWER, OPERATOR),
    "resume-requests/<int:request_id>/approve/": (APPROVER, APPROVER),
    "overview/": (VIEWER, None),
    "curve.json": (VIEWER, None),
    "strategies/<int:strategy_id>/": (VIEWER, None),
    "results/": (VIEWER, None),
    "statement/": (VIEWER, None),
    "statement.csv": (VIEWER, None),
    "holdings/": (VIEWER, None),
    "markets/": (VIEWER, None),
    "fills/": (VIEWER, None),
    "audit/": (VIEWER, None),
    "export/<slug:name>.csv": (VIEWER, None),
    "bots/": (VIEWER, ADMIN),
    "limits/": (VIEWER, None),
    "limits/<str:account>/": (ADMIN, ADMIN),
    "manage/": (ADMIN, ADMIN),
    "manage/accounts/<str:account>/": (ADMIN, ADMIN),
    "manage/users/": (ADMIN, ADMIN),
    "manage/users/<int:user_id>/": (ADMIN, ADMIN),
    "manage/tokens/": (ADMIN, ADMIN),
    "manage/channels/": (ADMIN, ADMIN),
    "manage/channels/<int:channel_id>/": (ADMIN, ADMIN),
}
SAMPLES = {"int": "1", "str": "main", "slug": "orders", "uuid": str(uuid.uuid4())}


def routes(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern)
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, route)
        elif not f"/{route}".startswith(NOT_PAGES):
            yield route


def address(route):
    return "/" + re.sub(r"<(\w+):\w+>", lambda part: SAMPLES[part[1]], route)


def outcome(reply):
    assert reply.status_code < 500
    if reply.get("Location", "").startswith("/login/?next="):
        return "sign in"
    return {403: "forbidden", 405: "not this way"}.get(reply.status_code, "let in")


def test_every_route_is_listed_here():
    assert set(routes(get_resolver().url_patterns)) == set(EXPECTED)


@pytest.mark.parametrize("role", [ANYONE, *Role], ids=["signed out", *Role.labels])
@pytest.mark.parametrize("method", ["get", "post"])
def test_a_role_gets_as_far_as_it_should_and_no_further(world, role, method):
    client = signed_in(role, "someone") if role else Client()
    wrong = {}
    for route, (to_read, to_post) in sorted(EXPECTED.items(), key=lambda r: r[0] == "logout/"):
        least = to_read if method == "get" else to_post
        entries = AuditEntry.objects.count()
        got = outcome(getattr(client, method)(address(route)))
        if role < (least or to_read):
            allowed = ["forbidden" if role else "sign in"]
            assert AuditEntry.objects.count() == entries
        elif least is None:
            allowed = ["not this way"]
        else:
            allowed = ["let in", "not this way"] if method == "get" else ["let in"]
        if got not in allowed:
            wrong[route] = got
    assert wrong == {}


def test_no_route_takes_a_post_without_its_csrf_token(db):
    client = signed_in(Role.ADMIN, enforce_csrf_checks=True)
    assert {client.post(address(route)).status_code for route in EXPECTED} == {403}
