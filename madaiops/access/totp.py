"""The second step of signing in: a code from an authenticator app."""

from base64 import b32encode

import segno
from django.db import transaction
from django.utils import timezone
from django_otp import verify_token
from django_otp.plugins.otp_totp.models import TOTPDevice

from madaiops.access import users
from madaiops.access.models import User
from orders import audit
from orders.audit import Actor
from orders.errors import Invalid


def device_of(user: User, confirmed: bool = True) -> TOTPDevice | None:
    return TOTPDevice.objects.filter(user=user, confirmed=confirmed).last()


@transaction.atomic
def begin_enrolment(user: User) -> TOTPDevice:
    """Always a new key: one that was shown earlier may have been seen by someone else."""
    TOTPDevice.objects.filter(user=user, confirmed=False).delete()
    return TOTPDevice.objects.create(user=user, name="authenticator", confirmed=False)


def setup_of(device: TOTPDevice) -> dict[str, str]:
    qr_code = segno.make(device.config_url).svg_data_uri(scale=4, light="white")
    return {"qr_code": qr_code, "key": b32encode(device.bin_key).decode()}


def finish_enrolment(device: TOTPDevice, code: str, actor: Actor) -> None:
    """Also ends the sign-ins that were made with the password alone."""
    check(device, code)
    with transaction.atomic():
        TOTPDevice.objects.filter(pk=device.pk).update(confirmed=True)
        TOTPDevice.objects.filter(user=device.user).exclude(pk=device.pk).delete()
        users.end_sign_ins(device.user)
        audit.record(actor, "TOTP enrolled", subject=device.user.username)


def check(device: TOTPDevice, code: str) -> None:
    """Each code works once, and each wrong one doubles the wait before the next try."""
    allowed, why = device.verify_is_allowed()
    if not allowed:
        seconds = int((why["locked_until"] - timezone.now()).total_seconds()) + 1
        raise Invalid(f"after a wrong code, wait {seconds} s before the next", field="code")
    if not verify_token(device.user, device.persistent_id, "".join(code.split())):
        raise Invalid("is wrong or was used already; try the app's next one", field="code")
