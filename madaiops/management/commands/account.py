import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from getpass import getpass
from typing import Any

from django.core.management import CommandError

from madaiops.access.roles import shell_actor
from madaiops.management.terminal import ServiceCommand, add_action, table
from madaiops.parsing.reading import comma_separated
from orders.connectivity import accounts
from orders.connectivity.accounts import SWITCHES
from reconciliation.runs.scheduling import check_now
from reconciliation.status import statuses
from venues.registry import CAPABILITIES


class Command(ServiceCommand):
    help = "Connect and manage accounts at venues."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, metavar="ACTION")
        symbols: dict[str, Any] = {"type": comma_separated, "help": "such as BTC/USDT,ETH/USDT"}
        adding = add_action(actions, "add", add, "name")
        adding.add_argument("--venue", required=True, type=str.lower, choices=CAPABILITIES)
        adding.add_argument("--symbols", default=[], **symbols)
        adding.add_argument(
            "--watch", action="store_true", help="only read it; needs no symbols or right to trade"
        )
        adding.add_argument("--testnet", action="store_true", help="use the venue's test system")
        add_action(actions, "list", show_all)
        add_action(actions, "follow", follow, "name").add_argument("symbols", **symbols)
        add_action(actions, "keys", keys, "name")
        add_action(actions, "trade", trade, "name").add_argument(
            "--new-key", action="store_true", help="ask for another key and secret, as `add` does"
        )
        for subparser in (adding, add_action(actions, "set", change, "name")):
            subparser.add_argument("--base-url", help="send all traffic to this origin instead")
            for switch, meaning in SWITCHES.items():
                option = f"--{switch.replace('_', '-')}"
                subparser.add_argument(option, action=BooleanOptionalAction, help=meaning)


def add(
    name: str,
    venue: str,
    symbols: list[str],
    base_url: str | None,
    testnet: bool,
    watch: bool,
    **options: Any,
) -> str:
    """connect an account; asks for MADAIOPS_VENUE_KEY, _SECRET and any _PASSPHRASE if not set"""
    if not (symbols or watch):
        raise CommandError("Name its --symbols, or only --watch it.")
    account, warnings = accounts.add_account(
        name,
        venue,
        symbols,
        **_credentials(venue),
        actor=shell_actor(),
        base_url=base_url or "",
        testnet=testnet,
        watched=watch,
        **_switches(options),
    )
    next_step = f"A bot needs a token: madaiops token add NAME --account {account}"
    if watch:
        found = ", ".join(each.symbol for each in account.instruments.all()) or "none yet"
        next_step = f"It is watched: nothing is written to the venue. Symbols: {found}."
    return _report(f"Added {account} at {account.capabilities.title}.\n{next_step}", warnings)


def show_all(**_: Any) -> str:
    """show every account"""
    rows = [
        (
            account.name,
            account.venue,
            "watched" if account.watched else "paused" if status.paused else "active",
            status.feed,
            ",".join(each.symbol for each in account.instruments.all()),
            ", ".join(
                flag.replace("_", " ")
                for flag in ("paper", "testnet", "shared", "single_operator")
                if getattr(account, flag)
            )
            if account.enabled
            else "switched off",
        )
        for status in statuses()
        for account in [status.account]
    ]
    heading = ("NAME", "VENUE", "TRADING", "FEED", "SYMBOLS", "NOTES")
    return table(heading, rows) if rows else "There are no accounts yet."


def follow(name: str, symbols: list[str], **_: Any) -> str:
    """follow more symbols"""
    account = accounts.find(name)
    accounts.follow(account, symbols, shell_actor())
    check_now(account, shell_actor())  # Nothing is sent on a symbol until it has been checked.
    return f"{account} follows {', '.join(each.symbol for each in account.instruments.all())}."


def keys(name: str, **_: Any) -> str:
    """replace the key and secret, which are asked for as by `add`"""
    account = accounts.find(name)
    warnings = accounts.replace_keys(account, actor=shell_actor(), **_credentials(account.venue))
    return _report(f"{account} uses the new key.", warnings)


def trade(name: str, new_key: bool, **_: Any) -> str:
    """switch a watched account to trading, with its history kept"""
    account = accounts.find(name)
    credentials = _credentials(account.venue) if new_key else {}
    warnings = accounts.start_trading(account, shell_actor(), **credentials)
    return _report(f"{account} is switched to trading.", warnings)


def change(name: str, base_url: str | None, **options: Any) -> str:
    """change an account's switches or address"""
    account, switches = accounts.find(name), _switches(options)
    if base_url is None and not switches:
        raise CommandError("Name what to change; --help lists the options.")
    if base_url is not None:
        accounts.move(account, base_url, shell_actor())
    for switch, on in switches.items():
        accounts.switch(account, switch, on, shell_actor())
    return f"Changed {account}."


def _switches(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in SWITCHES if options[name] is not None}


def _credentials(venue: str) -> dict[str, Any]:
    names = ["key", "secret"]
    if CAPABILITIES[venue].needs_passphrase:
        names.append("passphrase")
    return {name: _ask(f"MADAIOPS_VENUE_{name.upper()}", f"API {name}: ") for name in names}


def _ask(variable: str, prompt: str) -> str:
    try:
        if value := os.environ.get(variable) or (
            getpass(prompt) if sys.stdin.isatty() else input()
        ):
            return value
    except EOFError:
        pass
    raise CommandError(f"Set {variable}, or type the value when asked.")


def _report(outcome: str, warnings: list[str]) -> str:
    return "\n".join([outcome, *(f"Warning: {warning}" for warning in warnings)])
