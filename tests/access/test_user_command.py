from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from madaiops.access import users
from orders.models import AuditEntry
from tests.support.people import PASSWORD

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("MADAIOPS_PASSWORD", PASSWORD)


def user(*arguments):
    return call_command("user", *arguments, stdout=StringIO())


def test_a_user_is_added_changed_and_listed_and_all_of_it_is_audited(monkeypatch):
    user("add", "José", "--role", "Viewer")
    user("role", "JOSÉ", "approver")
    monkeypatch.setenv("MADAIOPS_PASSWORD", "the second password\n")
    user("password", "josé")
    for action in ("unlock", "reset-totp", "disable"):
        user(action, "josé")
    assert user("list").splitlines()[1].split() == ["José", "approver", "disabled"]
    assert users.find("josé").check_password("the second password")
    assert AuditEntry.objects.filter(subject="José", actor__endswith="(command line)").count() == 6


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ADA", "already a user named ada"),
        ("\uff41da", "already a user named ada"),
        ("madaiops", "under which the service acts"),
        ("a b", "without spaces"),
        ("ada\u200b", "without spaces"),
    ],
)
def test_a_name_that_could_be_taken_for_another_is_refused(name, cause):
    user("add", "ada", "--role", "viewer")
    with pytest.raises(CommandError, match=cause):
        user("add", name, "--role", "viewer")


def test_a_short_password_is_refused(monkeypatch):
    monkeypatch.setenv("MADAIOPS_PASSWORD", "short")
    with pytest.raises(CommandError, match="password: use 8 to"):
        user("add", "ada", "--role", "viewer")


@pytest.mark.parametrize("change", [("disable", "ada"), ("role", "ada", "approver")])
def test_the_last_admin_stays(change):
    user("add", "ada", "--role", "admin")
    with pytest.raises(CommandError, match="only admin"):
        user(*change)
    user("add", "bo", "--role", "admin")
    user(*change)
