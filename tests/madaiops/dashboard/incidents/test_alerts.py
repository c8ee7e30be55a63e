import re

from madaiops.access.roles import Role
from orders.models import AuditEntry
from reconciliation.incidents.alerts import clear, raise_alert
from reconciliation.incidents.stakes import Stake
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind
from tests.madaiops.dashboard.pages import do, text
from tests.support.people import signed_in


def alert(world, cause, kind=AlertKind.DUST, message="Something happened.", **more):
    return raise_alert(world.account, kind, str(cause), message, **more)


def listed(reply):
    return [int(each) for each in re.findall(r'<tr id="alert-(\d+)"', reply.text)]


def test_an_alert_says_what_happened_what_is_at_stake_and_what_to_do(world, operator):
    alert(world, 1, AlertKind.UNPLACED, "<b>No</b> stop.", stake=Stake("0.5 BTC"))
    reply = operator.get("/alerts/")
    for words in ("critical", "<b>No</b> stop.", "0.5 BTC", GUIDES[AlertKind.UNPLACED].advice):
        assert words in text(reply)
    assert "<b>No</b>" not in reply.text


def test_the_most_urgent_come_first_and_the_finished_move_to_the_history(world, operator):
    finished, seen, critical, warning = (
        alert(world, number, kind)
        for number, kind in enumerate([AlertKind.UNPLACED] * 3 + [AlertKind.DUST])
    )
    do(operator, "/alerts/", "acknowledge", ticked=[finished.pk, seen.pk])
    clear(world.account.alerts.filter(pk__in=[finished.pk, warning.pk]))

    assert listed(operator.get("/alerts/")) == [critical.pk, warning.pk, seen.pk]
    assert finished.pk in listed(operator.get("/alerts/history/"))


def test_a_button_acknowledges_its_own_alert_whatever_is_ticked(world, operator):
    first, second = alert(world, 1), alert(world, 2)
    page = do(operator, "/alerts/", "acknowledge", these=first.pk, ticked=second.pk, note="Mine")
    assert "Acknowledged 1 alert." in page
    assert [(a.acknowledged_by, a.note) for a in world.alerts] == [("trader", "Mine"), (None, "")]
    assert AuditEntry.objects.get(action="alert acknowledged").actor == "trader"


def test_acknowledging_all_spares_one_that_came_after_the_page(world, operator):
    alert(world, 1), alert(world, 2)
    shown = re.search(r'value="([\d: ]+)">Acknowledge all 2', operator.get("/alerts/").text)[1]
    alert(world, 3)
    do(operator, "/alerts/", "acknowledge", these=shown)
    assert [each.acknowledged_by for each in world.alerts] == ["trader", "trader", None]


def test_a_refusal_keeps_the_note(world, operator):
    alert(world, 1)
    reply = operator.post("/alerts/", {"do": "acknowledge", "note": 'Ask "Other"'})
    assert "tick at least one" in text(reply)
    assert 'value="Ask &quot;Other&quot;"' in reply.text


def test_a_viewer_is_offered_nothing_to_press(world):
    alert(world, 1)
    page = signed_in(Role.VIEWER).get("/alerts/")
    assert "not acknowledged" in text(page)
    assert ">Acknowledge</button>" not in page.text


def test_the_history_pages_back_to_the_first_alert(world, operator):
    raised = [alert(world, number).pk for number in range(60)]
    first = operator.get("/alerts/history/")
    second = operator.get("/alerts/history/" + re.search(r'href="(\?before=\d+)"', first.text)[1])
    assert listed(first) + listed(second) == raised[::-1]
