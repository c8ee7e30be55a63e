from typing import Any

from django.http import HttpRequest, HttpResponse

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.live import region
from madaiops.dashboard.manage import readiness
from madaiops.dashboard.manage.forms import GapForm
from madaiops.dashboard.submitting import serve
from orders.models import Account


@requires(Role.VIEWER, to_change=Role.ADMIN)
def page(request: HttpRequest) -> HttpResponse:
    def dismiss() -> str:
        gap = readiness.Gap(**read(GapForm(request.POST)))
        readiness.dismiss(gap, actor_of(request))
        return f"Dismissed: {gap.account} has {gap.words[0]}."

    return serve(request, "manage/setup.html", {}, dismiss)


@region("manage/setup.html#live", topics=["status"], gap_seconds=1)
def unfinished(account_id: int | None, user: User) -> dict[str, Any]:
    accounts = Account.objects.filter(pk=account_id) if account_id else Account.objects.all()
    return {"gaps": readiness.gaps(list(accounts))}
