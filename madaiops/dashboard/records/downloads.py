from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.records.exports import export
from madaiops.dashboard.submitting import in_words
from orders.errors import Invalid
from orders.store.csv_tables import TABLES


@requires(Role.VIEWER)
@require_GET
def download(request: HttpRequest, name: str) -> HttpResponseBase:
    if name not in TABLES:
        raise Http404
    try:
        chunks = export(name, request.GET, actor_of(request)).chunks()
    except Invalid as invalid:
        return refusal(invalid)
    return csv_file(f"{name}-{timezone.localtime():%Y%m%d-%H%M%S}", chunks)


def refusal(invalid: Invalid) -> HttpResponse:
    return HttpResponse(in_words(invalid), "text/plain; charset=utf-8", status=400)


def csv_file(name: str, chunks: Iterator[bytes]) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _one_by_one(chunks),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.csv")},
    )


async def _one_by_one(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read an ordinary iterator to its end before sending any of it."""

    def next_chunk() -> bytes | None:
        try:
            return next(chunks, None)
        finally:
            connection.close()  # Back to the pool while the reader takes its time.

    while (chunk := await sync_to_async(next_chunk)()) is not None:
        yield chunk
