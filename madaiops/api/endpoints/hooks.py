import logging

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from madaiops.api import lanes
from madaiops.api.errors import Busy
from madaiops.api.responses import refuse
from madaiops.bots import webhooks
from madaiops.bots.models import Webhook
from madaiops.web.threads import in_thread
from orders.entry.intake import Placed
from orders.errors import Refusal

logger = logging.getLogger(__name__)


@require_POST
async def receive_signal(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        webhook = await in_thread(lambda: webhooks.find(secret))
        placed = await _receive(webhook, request.body, request.META["QUERY_STRING"])
    except Exception as error:
        return refuse(request, error)
    shown = {"id": placed.order.pk, "state": placed.order.state}
    return JsonResponse(shown, status=201 if placed.is_new else 200)


async def _receive(webhook: Webhook, body: bytes, query: str) -> Placed:
    try:
        return await lanes.run(webhook.account_id, lambda: webhooks.receive(webhook, body, query))
    except Exception as error:
        if isinstance(error, Busy) or not isinstance(error, Refusal):  # `receive` tells of those.
            # The error's own words may quote a secret.
            cause = f"MadaiOps could not take it ({type(error).__name__})"
            try:
                await in_thread(lambda: webhooks.tell_of_loss(webhook, body, cause))
            except DatabaseError:
                logger.warning("A signal of %s is lost: %s", webhook.strategy, cause)
        raise
