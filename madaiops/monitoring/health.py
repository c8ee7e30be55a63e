import redis
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from madaiops.monitoring import heartbeats


def postgres_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        # Its other connections died with this one. Replace them now, not one failure at a time.
        connection.pool.drain()  # type: ignore[attr-defined]
        return False
    return True


def parts_alive() -> dict[str, bool]:
    try:
        living = {"redis", *heartbeats.living_roles()}
    except redis.RedisError:
        living = set()
    others = {part: part in living for part in ("redis", *heartbeats.ROLES)}
    return {"postgres": postgres_answers(), **others}


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    dead = [part for part, alive in parts_alive().items() if not alive]
    return JsonResponse({"ok": not dead, "dead": dead}, status=503 if dead else 200)
