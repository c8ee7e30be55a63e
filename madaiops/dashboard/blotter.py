from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from madaiops.access.roles import Role, requires


@requires(Role.VIEWER)
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "base.html")
