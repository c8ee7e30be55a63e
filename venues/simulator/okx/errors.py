"""OKX's errors. Their codes are text, and most come inside a 200."""

from venues.simulator.routing import Refusal

_ERRORS = {
    50002: (400, "JSON syntax error"),
    50004: (400, "API endpoint request timeout"),
    50011: (429, "Too Many Requests"),
    50014: (400, "Parameter {} can not be empty"),
    50015: (400, "Either parameter {} is required"),
    50026: (500, "System error. Try again later"),
    50036: (200, "The expTime can't be earlier than the current system time"),
    50101: (401, "APIKey does not match current environment"),
    50102: (401, "Timestamp request expired"),
    50105: (401, "Request header OK-ACCESS-PASSPHRASE incorrect"),
    50111: (401, "Invalid OK-ACCESS-KEY"),
    50112: (401, "Invalid OK-ACCESS-TIMESTAMP"),
    50113: (401, "Invalid signature"),
    50120: (200, "This API key doesn't have permission to use this function"),
    51000: (400, "Parameter {} error"),
    51001: (200, "Instrument ID, Instrument ID code or Spread ID doesn't exist"),
    51008: (200, "Order failed. Insufficient {} in account"),
    51010: (200, "Request unsupported under current account mode"),
    51016: (200, "Client order ID already exists"),
    51020: (200, "Your order should meet or exceed the minimum order amount"),
    51022: (200, "Contract suspended"),
    51025: (200, "Order count exceeds the limit"),
    51065: (200, "algoClOrdId already exists"),
    51121: (200, "Order quantity must be a multiple of the lot size"),
    51169: (200, "Order failed because you don't have any positions in this direction"),
    51205: (200, "Reduce Only is not available"),
    51261: (200, "Each user can hold up to {} pending stop orders at the same time"),
    51278: (200, "SL trigger price cannot be lower than the last price"),
    51280: (200, "SL trigger price cannot be higher than the last price"),
    51400: (
        200,
        "Order cancellation failed as the order has been filled, canceled or does not exist",
    ),
    51416: (200, "Order has been triggered and can't be canceled"),
    51603: (200, "Order does not exist"),
    54000: (200, "Margin trading is not supported"),
}


class Error(Refusal):
    def __init__(self, code: int, detail: object = "") -> None:
        status, words = _ERRORS[code]
        self.code, self.message = str(code), words.format(detail)
        super().__init__(status, {"code": self.code, "msg": self.message, "data": []})
