"""Pausing, which takes one click."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from madaiops.access.roles import Role, actor_of, requires
from orders import pauses
from orders.models import Account


@requires(Role.OPERATOR)
@require_POST
def pause(request: HttpRequest) -> HttpResponse:
    scope = request.POST.get("scope", "")
    if scope != "all" and not scope.isdecimal():
        raise Http404
    account = None if scope == "all" else get_object_or_404(Account, pk=scope)
    pauses.pause(account, actor_of(request), "stopped from the console")
    back = request.headers.get("Referer", "")
    return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else "/")
