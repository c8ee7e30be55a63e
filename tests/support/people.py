"""Users for tests that run in this process."""

from django.test import Client

from madaiops.access.roles import Role
from madaiops.access.users import add_user
from orders.audit import SYSTEM

PASSWORD = "a long enough password"


def person(role=Role.ADMIN, name=None):
    return add_user(name or role.label, role, PASSWORD, SYSTEM)


def signed_in(role=Role.ADMIN, name=None, **client_options):
    """A client of a new user, who is named after the role unless told otherwise."""
    client = Client(**client_options)
    client.user = person(role, name)
    client.force_login(client.user, backend="django.contrib.auth.backends.ModelBackend")
    return client
