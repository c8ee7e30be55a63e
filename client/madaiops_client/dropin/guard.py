"""Keeps private calls from the venue. The exchange holds no credential, so it can sign nothing."""

import re
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any

import ccxt
from ccxt.base.types import Entry

_CREDENTIALS = (
    *("apiKey", "secret", "password", "uid", "accountId", "login", "twofa", "token"),
    *("privateKey", "walletAddress"),
)
# Unified calls that are private everywhere. Any other is caught as it asks for a credential.
_PRIVATE = re.compile(
    r"(withdraw|transfer|borrow_.*|repay_.*|(add|reduce|set)_margin|close_(all_)?positions?"
    r"|(create|edit|cancel)_.*orders?(_after|_for_symbols)?|create_(deposit_address|convert_trade)"
    r"|(fetch|watch)_(my_.*|deposits|deposit_address.*|withdrawals|transfers?|ledger.*|position.*))"
    r"(_ws)?"
)


def _blank(name: str) -> property:
    return property(lambda self: "", lambda self, value: None, doc=f"The {name} is never kept.")


class Guard:
    id: str

    def check_required_credentials(self, error: bool = True) -> bool:
        """The bot has what it needs. ccxt is told otherwise, and then leaves out what it can."""
        if not _is_ccxts(sys._getframe(1)):
            return True
        if error:
            raise self._not_covered()
        return False

    def sign(self, path: str, api: Any = "public", *arguments: Any, **options: Any) -> Any:
        if "private" in str(api).lower():
            raise self._not_covered()
        try:
            return super().sign(path, api, *arguments, **options)  # type: ignore[misc]
        except ccxt.AuthenticationError:
            raise self._not_covered() from None

    def _not_covered(self) -> Exception:
        """Names the call that the bot made, which is the outermost in ccxt."""
        frame: FrameType | None = sys._getframe(1)
        name = ""
        while frame and (_is_ccxts(frame) or frame.f_globals is globals()):
            if frame.f_code.co_name == "request":
                name = _names_of_endpoint(type(self), frame.f_locals)
            elif frame.f_code.co_name != "unbound_method":  # An endpoint's, which has no name.
                name = frame.f_code.co_name
            frame = frame.f_back
        return not_covered(self.id, name)


for _name in _CREDENTIALS:
    setattr(Guard, _name, _blank(_name))


def camel(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def not_covered(exchange_id: str, name: str) -> Exception:
    spelled = name if " " in name or "_" not in name else f"{camel(name)} ({name})"
    return ccxt.NotSupported(f"{exchange_id} {spelled} is private, and not covered by MadaiOps")


def refusals(stock: type, covered: set[str]) -> dict[str, Callable[..., Any]]:
    """Methods for the private calls that are not covered."""

    def refusal(name: str) -> Callable[..., Any]:
        def refuse(self: Any, *arguments: Any, **options: Any) -> Any:
            raise not_covered(self.id, name)

        async def refuse_later(self: Any, *arguments: Any, **options: Any) -> Any:
            refuse(self)

        return refuse if stock.synchronous else refuse_later  # type: ignore[attr-defined]

    return {
        name: refusal(name)
        for name in dir(stock)
        if _PRIVATE.fullmatch(name) and name not in covered
    }


def _is_ccxts(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").startswith("ccxt.")


def _names_of_endpoint(kind: type, request: Mapping[str, Any]) -> str:
    """ccxt offers each of a venue's endpoints as a method, under several names."""
    return " or ".join(
        name
        for parent in kind.__mro__
        for name, each in vars(parent).items()
        if isinstance(each, Entry)
        and all(getattr(each, part) == request.get(part) for part in ("path", "api", "method"))
    )
