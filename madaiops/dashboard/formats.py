"""How figures and times read on every page. Nothing is rounded unless the caller asks."""

from datetime import datetime
from decimal import Context, Decimal

from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from madaiops.reporting import figures
from orders.rules.results import Money
from venues.types import plain

NOTHING = "\N{EN DASH}"
PRICE_DIGITS = 8
_WIDE = Context(prec=100)


def amount(number: Decimal | int | str | None, decimals: int | None = None) -> str:
    """With `decimals`, exactly so many; otherwise every digit that counts."""
    if number is None or number == "":
        return NOTHING
    if decimals is None:
        return f"{Decimal(plain(Decimal(number))):,f}"
    return f"{Decimal(number).quantize(Decimal(1).scaleb(-decimals), context=_WIDE):z,f}"


def price(number: Decimal | None) -> str:
    """Every digit that counts, and cents at least, so that a column of prices lines up."""
    if number is None:
        return NOTHING
    whole, _, fraction = amount(number).partition(".")
    return f"{whole}.{fraction:0<2}"


def average(number: Decimal | None) -> str:
    """A computed price, to eight digits but never short of cents."""
    return price(number and round(number, max(2, PRICE_DIGITS - 1 - number.adjusted())))


def signed(number: Decimal | int | str | None, decimals: int | None = None) -> str:
    text = amount(number, decimals)
    return f"+{text}" if text.strip("0.") and text[0].isdigit() else text


def money(value: Decimal) -> str:
    """A computed value: to the cent, or to three digits where cents would hide it."""
    return amount(value, _money_decimals(value))


def result(value: Decimal | None) -> SafeString:
    if not value:
        return SafeString(NOTHING if value is None else "0.00")
    tone = "ok" if value > 0 else "bad"
    return SafeString(f'<span class="{tone}">{signed(value, _money_decimals(value))}</span>')


def _money_decimals(value: Decimal) -> int:
    return min(2 - value.adjusted(), 8) if 0 < abs(value) < Decimal("0.1") else 2


def worth(value: Money, currency: str) -> SafeString:
    return _with_gaps(value, amount(value.known, figures.decimals(currency)))


def gain(value: Money, currency: str) -> SafeString:
    """An incomplete one has no colour, since what it lacks could turn its sign."""
    text = signed(value.known, figures.decimals(currency))
    tone = "" if value.missing else {"+": "ok", "-": "bad"}.get(text[0], "muted")
    return _with_gaps(value, format_html('<span class="{}">{}</span>', tone, text))


def _with_gaps(value: Money, text: str) -> SafeString:
    if not value.missing:
        return SafeString(text)
    badge = '<span class="badge warn" title="No price of {}">{}</span>'
    assets = figures.listed(value.missing)
    if not value.shown:
        return format_html(badge, assets, "no price")
    return format_html(badge + " {}", assets, "incomplete", text)


def _time(moment: datetime | None, pattern: str, attribute: str = "") -> SafeString:
    if moment is None:
        return SafeString(NOTHING)
    moment = timezone.localtime(moment)
    exact = moment.isoformat(timespec="milliseconds")
    text = moment.strftime(pattern.replace("%f", exact[20:23]))
    return SafeString(f'<time datetime="{exact}"{attribute}>{text}</time>')


def when(moment: datetime | None) -> SafeString:
    return _time(moment, "%Y-%m-%d %H:%M:%S")


def clock(moment: datetime | None) -> SafeString:
    return _time(moment, "%H:%M:%S.%f")


def age(moment: datetime | None) -> SafeString:
    """The browser turns it into "12 s" and keeps it counting, so the HTML itself never ages."""
    return _time(moment, "%H:%M:%S", " data-age")
