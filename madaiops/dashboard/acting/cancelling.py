"""Cancelling one order."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.submitting import answer, in_words, stays
from orders.entry import cancels
from orders.errors import Refusal
from orders.models import Order


@requires(Role.OPERATOR)
@require_POST
def cancel(request: HttpRequest, order_id: int) -> HttpResponse:
    order = get_object_or_404(Order, pk=order_id)
    try:
        cancels.cancel(order.account_id, order.pk, actor_of(request))
    except Refusal as refusal:
        messages.error(request, in_words(refusal))
        return answer(request, reverse("order", args=[order.pk]))
    if stays(request):  # The push shows it.
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return redirect("order", order.pk)
