import os
import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management import CommandError

from madaiops.access import users
from madaiops.access.roles import Role, shell_actor
from madaiops.management.terminal import ServiceCommand, add_action, table


class Command(ServiceCommand):
    help = "Add and manage the people who sign in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, metavar="ACTION")
        role: dict[str, Any] = {"type": str.lower, "choices": Role.labels}
        add_action(actions, "add", add, "name").add_argument("--role", required=True, **role)
        add_action(actions, "list", show_all)
        add_action(actions, "role", change_role, "name").add_argument("role", **role)
        for action in (password, disable, enable, unlock, reset_totp):
            add_action(actions, action.__name__.replace("_", "-"), action, "name")


def add(name: str, role: str, **_: Any) -> str:
    """add a user; asks for a password unless MADAIOPS_PASSWORD is set"""
    user = users.add_user(name, Role[role.upper()], _ask_password(), shell_actor())
    return f"Added {user} as {role}."


def show_all(**_: Any) -> str:
    """show every user"""
    rows = []
    for user, enrolled, locked in users.overview():
        facts = {"TOTP": enrolled, "locked out": locked, "disabled": not user.is_active}
        notes = ", ".join(fact for fact, holds in facts.items() if holds)
        rows.append((user, user.get_role_display(), notes))
    return table(("NAME", "ROLE", "NOTES"), rows) if rows else "There are no users yet."


def change_role(name: str, role: str, **_: Any) -> str:
    """change what a user may do"""
    users.set_role(user := users.find(name), Role[role.upper()], shell_actor())
    return f"{user} now has the role {role}."


def password(name: str, **_: Any) -> str:
    """set a new password, which is asked for as by `add`"""
    users.set_password(user := users.find(name), _ask_password(), shell_actor())
    return f"{user} has a new password, and is signed out everywhere."


def disable(name: str, **_: Any) -> str:
    """refuse a user, and end their sign-ins"""
    users.disable(user := users.find(name), shell_actor())
    return f"{user} is disabled."


def enable(name: str, **_: Any) -> str:
    """let a disabled user in again"""
    users.enable(user := users.find(name), shell_actor())
    return f"{user} is enabled."


def unlock(name: str, **_: Any) -> str:
    """lift a lock-out after wrong passwords or codes"""
    users.unlock(user := users.find(name), shell_actor())
    return f"{user} is unlocked."


def reset_totp(name: str, **_: Any) -> str:
    """remove a lost authenticator"""
    users.reset_totp(user := users.find(name), shell_actor())
    return f"{user} signs in without a code."


def _ask_password() -> str:
    if given := os.environ.get("MADAIOPS_PASSWORD"):
        return given.rstrip("\r\n")
    if not sys.stdin.isatty():
        if given := sys.stdin.readline().rstrip("\r\n"):
            return given
        raise CommandError("There is no terminal to ask for a password. Set MADAIOPS_PASSWORD.")
    try:
        given, again = getpass("Password: "), getpass("Again: ")
    except EOFError:
        raise CommandError("No password was given.") from None
    if given != again:
        raise CommandError("The two passwords differ.")
    return given
