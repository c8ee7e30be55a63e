import re
from decimal import Decimal

from madaiops.access.roles import Role
from madaiops.notifications import channels
from orders.models import Account, AuditEntry
from orders.risk.limit_settings import set_limits
from tests.madaiops.dashboard.pages import do, text
from tests.support.people import person, signed_in
from tests.support.world import OPERATOR


def missing(client, address="/setup/"):
    return re.findall(r"main is live, and has no ([\w ]+)\.", text(client.get(address)))


def test_a_live_account_says_what_it_lacks_until_that_is_mended(world, admin, inbox):
    everything = ["notification channel", "approver", "loss limit"]
    assert missing(admin) == missing(admin, "/manage/accounts/main/") == everything
    assert "3 to set up" in text(admin.get("/"))
    assert 'href="/limits/main/">Set a limit' in admin.get("/setup/").text

    other = Account.objects.create(name="other", venue="binance-spot", testnet=True)
    channels.add("elsewhere", inbox.url, False, OPERATOR, accounts=[other])
    channels.add("later", inbox.url, False, OPERATOR, escalation_minutes=5)
    person(Role.VIEWER)
    set_limits(world.account, "", {"max_position_value": Decimal(5000)}, OPERATOR)
    set_limits(world.account, "trend", {"max_daily_loss": Decimal(5000)}, OPERATOR)
    assert missing(admin) == everything

    channels.add("desk", inbox.url, True, OPERATOR)
    person(Role.OPERATOR)
    set_limits(world.account, "", {"max_daily_loss": Decimal(5000)}, OPERATOR)
    assert "Nothing is left" in text(admin.get("/setup/"))
    assert "to set up" not in text(admin.get("/"))


def test_one_person_can_approve_only_as_a_single_operator(world):
    Account.objects.update(single_operator=True)
    operator = signed_in(Role.OPERATOR)
    assert "approver" in missing(operator)
    operator.user.role = Role.APPROVER
    operator.user.save()
    assert "approver" not in missing(operator)


def test_a_dismissal_is_for_one_step_of_one_account_and_is_audited(world, admin):
    Account.objects.create(name="other", venue="binance-spot")
    for _ in range(2):
        page = do(admin, "/setup/", "dismiss", account="main", step="approver")
    assert missing(admin) == ["notification channel", "loss limit"]
    assert "other is live, and has no approver" in page
    entry = AuditEntry.objects.get(action="set-up step dismissed")
    assert (entry.actor, entry.account.name, entry.subject) == ("desk", "main", "approver")
