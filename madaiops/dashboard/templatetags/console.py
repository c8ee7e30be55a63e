"""Built in: no template needs to load these."""

import time
from typing import Any

from django import template
from django.middleware.csrf import get_token
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from madaiops.dashboard import formats
from madaiops.dashboard.live import grants
from madaiops.dashboard.live.regions import Subject
from madaiops.reporting import figures
from orders.models import Instrument

register = template.Library()
for name in ("amount", "price", "average", "money", "result", "signed", "when", "clock", "age"):
    register.filter(name, getattr(formats, name))
register.filter(formats.worth)
register.filter(formats.gain)
register.filter(figures.listed)
register.simple_tag(timezone.get_default_timezone_name, name="zone")


@register.filter
def has_recent_price(instrument: Instrument) -> bool:
    return instrument.recent_price(timezone.now()) is not None


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.simple_tag(takes_context=True)
def live(context: template.RequestContext, region: str, /, **arguments: Any) -> SafeString:
    request = context.request
    subject = Subject.of(region, arguments, request.user.pk or 0)
    return format_html(
        '<div id="{}" data-live="{}">{}</div>',
        subject.element_id,
        grants.issue(subject, grants.login_of(request)),
        SafeString(subject.draw().html(get_token(request))),
    )


@register.simple_tag
def server_time() -> str:
    return f"{time.time():.3f}"


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, path: str, label: str, *also: str) -> SafeString:
    """Marked as current on its own page, and on those below it or below `also`."""
    here = context.request.path
    current = here == path or (path != "/" and here.startswith((path, *also)))
    mark = SafeString(' aria-current="page"' if current else "")
    return format_html('<a href="{}"{}>{}</a>', path, mark, label)
