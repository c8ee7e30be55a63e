"""The one shape of every error: {"error": {"code": ..., "message": ..., "field": ...}}."""

import json
import logging

from pydantic import BaseModel

from orders.errors import Conflict, Invalid, NotFound, OverLimit, Paused, Refusal
from orders.signals import DATABASE_ERRORS
from orders.store.journal import AccountLocked

logger = logging.getLogger(__name__)


class Unauthorized(Refusal):
    code = "unauthorized"

    def __init__(self) -> None:
        super().__init__("send a valid bot token in the header `Authorization: Bearer TOKEN`")


class Forbidden(Refusal):
    code = "forbidden"


class WrongMethod(Refusal):
    code = "method_not_allowed"


class TooLarge(Refusal):
    code = "too_large"


class Busy(Refusal):
    code = "busy"


STATUSES: dict[type[Refusal], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    WrongMethod: 405,
    Conflict: 409,
    TooLarge: 413,
    Invalid: 422,
    OverLimit: 422,
    Paused: 423,
    Busy: 429,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_SAFE_TO_REPEAT = "The request may or may not have been recorded; it is safe to send it again."


class Problem(BaseModel):
    code: str
    message: str
    field: str | None


class Error(BaseModel):
    error: Problem


def problem_of(refusal: Refusal) -> Problem:
    return Problem(
        code=refusal.code, message=_encodable(str(refusal)), field=_encodable(refusal.field) or None
    )


def _encodable(text: str) -> str:
    """A refusal may quote half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def explain(error: Exception) -> tuple[int, dict[str, str], bytes]:
    """The status, headers and body that answer an exception."""
    if isinstance(error, Refusal):
        status, code, message = STATUSES[type(error)], error.code, str(error)
    elif isinstance(error, AccountLocked):
        status, code, message = 503, "unavailable", f"Not recorded: {error}. Send it again."
    elif isinstance(error, DATABASE_ERRORS):
        logger.warning("The database did not answer a request: %s", error)
        status, code = 503, "unavailable"
        message = f"The database is not answering. {_SAFE_TO_REPEAT}"
    else:
        logger.error("A request failed", exc_info=error)
        status, code, message = 500, "internal", f"MadaiOps failed. {_SAFE_TO_REPEAT}"
    problem = {"code": code, "message": message, "field": getattr(error, "field", "") or None}
    return status, _HEADERS.get(status, {}), json.dumps({"error": problem}).encode()
