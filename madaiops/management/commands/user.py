import os
import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management import BaseCommand, CommandError

from madaiops.access import users
from madaiops.access.roles import Role, shell_actor
from orders.errors import Refusal

SIMPLE_ACTIONS = {
    "disable": (users.disable, "refuse the user, and end their sign-ins", "is disabled"),
    "enable": (users.enable, "let a disabled user in again", "is enabled"),
    "unlock": (users.unlock, "lift a lock-out after wrong passwords or codes", "is unlocked"),
    "reset-totp": (users.reset_totp, "remove a lost authenticator", "signs in without a code"),
}


class Command(BaseCommand):
    help = "Add and manage the people who sign in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        def about_one_user(action: str, help: str) -> ArgumentParser:
            subparser = actions.add_parser(action, help=help, description=help)
            subparser.add_argument("name")
            return subparser

        role: dict[str, Any] = {"type": str.lower, "choices": Role.labels}
        source = "from a prompt or MADAIOPS_PASSWORD"
        add = about_one_user("add", f"add a user, with a password {source}")
        add.add_argument("--role", required=True, **role)
        actions.add_parser("list", help="show every user")
        about_one_user("password", f"set a new password {source}")
        about_one_user("role", "change what a user may do").add_argument("role", **role)
        for action, (_, help, _) in SIMPLE_ACTIONS.items():
            about_one_user(action, help)

    def handle(self, *, action: str, name: str = "", role: str = "", **options: Any) -> str:
        try:
            return listing() if action == "list" else change(action, name, role)
        except Refusal as refusal:
            raise CommandError(refusal) from None


def change(action: str, name: str, role: str) -> str:
    actor = shell_actor()
    if action == "add":
        user = users.add_user(name, Role[role.upper()], ask_password(), actor)
        return f"Added {user} as {role}."
    user = users.find(name)
    if action == "password":
        users.set_password(user, ask_password(), actor)
        return f"{user} has a new password, and is signed out everywhere."
    if action == "role":
        users.set_role(user, Role[role.upper()], actor)
        return f"{user} now has the role {role}."
    service, _, outcome = SIMPLE_ACTIONS[action]
    service(user, actor)
    return f"{user} {outcome}."


def listing() -> str:
    lines = []
    for user, enrolled, locked in users.overview():
        facts = {"TOTP": enrolled, "locked out": locked, "disabled": not user.is_active}
        notes = ", ".join(fact for fact, holds in facts.items() if holds)
        lines.append(f"{user.username:<24} {user.get_role_display():<9} {notes}".rstrip())
    return "\n".join(lines) or "There are no users yet."


def ask_password() -> str:
    if password := os.environ.get("MADAIOPS_PASSWORD"):
        return password.rstrip("\r\n")
    if not sys.stdin.isatty():
        if password := sys.stdin.readline().rstrip("\r\n"):
            return password
        raise CommandError("There is no terminal to ask for a password. Set MADAIOPS_PASSWORD.")
    try:
        password, again = getpass("Password: "), getpass("Again: ")
    except EOFError:
        raise CommandError("No password was given.") from None
    if password != again:
        raise CommandError("The two passwords differ.")
    return password
