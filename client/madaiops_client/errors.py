"""Only a `Refused` says that the request did nothing."""

from madaiops_client.records import Order


class MadaiOpsError(Exception):
    pass


class Refused(MadaiOpsError):
    def __init__(self, message: str, code: str = "", field: str | None = None) -> None:
        super().__init__(message)
        self.code, self.field = code, field


class Invalid(Refused):
    """`field` names what is wrong."""


class OverLimit(Refused):
    """`field` names the limit."""


class Conflict(Refused):
    """The decision already made an order with other terms, or the order cannot be amended."""


class Paused(Refused):
    """The account or the strategy takes no new orders."""


class SecondInstance(Refused):
    """Another live instance runs this strategy."""


class NotFound(Refused):
    pass


class Unauthorized(Refused):
    pass


class Unreachable(MadaiOpsError):
    """A read had no answer in time."""


class OutcomeUnknown(MadaiOpsError):
    """Not a failure: the request may have been recorded. Make the same call again to find out."""


class StillOpen(MadaiOpsError):
    """The wait is over, but the order is not. `order` is how it was last seen."""

    def __init__(self, order: Order) -> None:
        super().__init__(f"order {order.id} is still {order.state}")
        self.order = order


BY_CODE: dict[str, type[Refused]] = {
    "invalid": Invalid,
    "too_large": Invalid,
    "over_limit": OverLimit,
    "conflict": Conflict,
    "amend_running": Conflict,
    "venue_unavailable": Conflict,
    "paused": Paused,
    "lease_held": SecondInstance,
    "second_instance": SecondInstance,
    "not_found": NotFound,
    "unauthorized": Unauthorized,
    "forbidden": Unauthorized,
}
