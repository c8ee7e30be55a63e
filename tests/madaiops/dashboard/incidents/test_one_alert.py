import re
from decimal import Decimal

from madaiops.access.roles import Role
from reconciliation.incidents.alerts import raise_alert
from reconciliation.incidents.stakes import Stake
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind
from tests.madaiops.dashboard.pages import do, text
from tests.support.people import signed_in


def lose_stop(world, usd=100):
    stake = Stake(f"{usd} USD", Decimal(usd))
    return raise_alert(world.account, AlertKind.STOP_LOST, "1", "<b>No</b> stop.", stake=stake)


def button(reply):
    return re.search(r'name="these" value="([^"]+)"', reply.text)[1]


def trade_by_hand(world, times):
    for _ in range(times):
        world.venue.trade("BTC/USDT", "buy", "0.1")
    world.run_until(lambda: len(world.breaks) == times)
    return f"/alerts/{world.breaks[0].alert_id}/", [each.pk for each in world.breaks]


def test_every_alert_has_its_meaning_causes_and_remedy_on_its_page(world):
    viewer = signed_in(Role.VIEWER)
    for kind, guide in GUIDES.items():
        raised = raise_alert(world.account, kind, "1", "<b>It</b> happened.")
        reply = viewer.get(f"/alerts/{raised.pk}/")
        page = text(reply)
        wanted = ("<b>It</b> happened.", guide.meaning, guide.advice, *guide.likely_causes)
        assert guide.meaning and [each for each in wanted if each not in page] == []
    assert "<button" not in reply.text.partition("<main")[2]


def test_an_acknowledgement_of_what_has_since_grown_is_refused_and_keeps_the_note(world, operator):
    page = f"/alerts/{lose_stop(world).pk}/"
    seen = button(operator.get(page))
    lose_stop(world, 9000)
    reply = operator.post(page, {"do": "acknowledge", "these": seen, "note": "Only 100"})
    assert "has grown since you looked" in text(reply) and "9000 USD" in text(reply)
    assert 'value="Only 100"' in reply.text
    assert world.alerts[0].acknowledged_by is None
    assert "Acknowledged 1 alert." in do(operator, page, "acknowledge", these=button(reply))


def test_acknowledging_all_spares_one_that_has_grown(world, operator):
    grown = lose_stop(world)
    raise_alert(world.account, AlertKind.DUST, "1", "Dust.")
    seen = button(operator.get("/alerts/"))
    lose_stop(world, 9000)
    page = do(operator, "/alerts/", "acknowledge", these=seen)
    assert f"alert {grown.pk} has grown" in page and "The other 1 went through" in page
    assert [each.acknowledged_by for each in world.alerts] == [None, "trader"]


def test_the_story_keeps_notes_and_an_acknowledgement_that_no_longer_counts(world, operator):
    page = f"/alerts/{lose_stop(world).pk}/"
    do(operator, page, "acknowledge", these=button(operator.get(page)), note="Mine")
    assert "write something" in do(operator, page, "note", note=" ")
    do(operator, page, "note", note="Asked the <i>venue</i>")
    lose_stop(world, 9000)
    story = "acknowledged by traderMine.*Note added by traderAsked the <i>venue</i>.*Alert renewed"
    assert re.search(story, text(operator.get(page)))


def test_breaks_are_resolved_together_or_not_at_all(world, operator):
    page, ids = trade_by_hand(world, 3)
    assert "All 3 of this alert" in text(operator.get(page))
    assert "tick at least one" in do(operator, page, "resolve", verdict="other")
    assert "not all of those" in do(operator, page, "resolve", verdict="other", breaks=10**30)
    assert "Resolved 1 break." in do(operator, page, "resolve", verdict="other", breaks=ids[2])
    assert "already resolved" in do(operator, page, "resolve", verdict="other", breaks=ids)
    assert world.account.findings.unresolved_breaks().count() == 2
    done = do(operator, page, "resolve", verdict="manual_trade", breaks=ids[:2])
    assert "Resolved 2 breaks." in done and "cleared" in done


def test_breaks_are_assigned_together(world, operator):
    page, ids = trade_by_hand(world, 2)
    assert "Assigned 2 breaks." in do(operator, page, "assign", strategy="rescue", breaks=ids)
    assert world.position("rescue") == Decimal("0.1998")
