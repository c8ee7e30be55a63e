from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.health import guarantees
from madaiops.dashboard.manage.forms import AccountForm, KeysForm, SwitchForm, SymbolsForm
from madaiops.dashboard.submitting import account_named, leave_for, serve
from orders.connectivity import accounts
from orders.models import Account
from venues.registry import CAPABILITIES


@requires(Role.ADMIN)
def listing(request: HttpRequest) -> HttpResponse:
    def add() -> HttpResponse:
        given = dict(read(AccountForm(request.POST)))
        address = given.pop("address")
        account, warnings = accounts.add_account(**given, base_url=address, actor=actor_of(request))
        messages.success(request, f"The connection works, and {account} is added.")
        _warn(request, warnings)
        return leave_for(request, reverse("account", args=[account.name]))

    context = {
        "accounts": Account.objects.prefetch_related("instruments"),
        "venues": CAPABILITIES,
        "guarantees": [(each.title, guarantees(each)) for each in CAPABILITIES.values()],
    }
    return serve(request, "manage/accounts.html", context, add)


@requires(Role.ADMIN)
def page(request: HttpRequest, account: str) -> HttpResponse:
    found, actor = account_named(account), actor_of(request)

    def test() -> str:
        _warn(request, accounts.test_connection(found, actor))
        return f"The connection works, and the key may {'read' if found.watched else 'trade'}."

    def switch() -> str:
        given = read(SwitchForm(request.POST))
        name, on = given["switch"], given["to"]
        accounts.switch(found, name, on, actor)
        return f"{_label(name)} is {'on' if on else 'off'}."

    def follow() -> str:
        accounts.follow(found, read(SymbolsForm(request.POST))["symbols"], actor)
        return "The symbols are added."

    def keys() -> str:
        _warn(request, accounts.replace_keys(found, actor=actor, **read(KeysForm(request.POST))))
        return "The new key works, and is in use."

    def trade() -> str:
        _warn(request, accounts.start_trading(found, actor, **read(KeysForm(request.POST))))
        return f"{found} is switched to trading."

    switches = [
        (name, _label(name), meaning, getattr(found, name))
        for name, meaning in accounts.SWITCHES.items()
    ]
    context = {"account": found, "switches": switches}
    return serve(request, "manage/account.html", context, test, switch, follow, keys, trade)


def _label(switch: str) -> str:
    return switch.replace("_", " ").capitalize()


def _warn(request: HttpRequest, warnings: list[str]) -> None:
    for warning in warnings:
        messages.warning(request, warning)
