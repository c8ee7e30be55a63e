"""All use of Apprise. A channel's URL is decrypted here and nowhere else."""

import re
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from madaiops.notifications.wording import Message
from orders.errors import Invalid

LONGEST_URL = 2000
SEND_SECONDS = 30
_HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")


def seal(url: str) -> tuple[str, str]:
    """The name of the URL's service, and the URL encrypted."""
    url = url.strip()
    service = _service(url) if len(url) <= LONGEST_URL and url.isprintable() else None
    if service is None:
        problem = "Apprise cannot use it; one example is tgram://BOT_TOKEN/CHAT_ID"
        raise Invalid(problem, field="url")
    return str(service.service_name), Fernet(settings.ENCRYPTION_KEY).encrypt(url.encode()).decode()


def send(sealed_url: str, message: Message) -> str:
    """Empty if it was delivered, or else what went wrong."""
    import apprise

    try:
        service = _service(Fernet(settings.ENCRYPTION_KEY).decrypt(sealed_url).decode())
    except InvalidToken:
        return "The encryption key does not open this channel's URL. Add the channel again."
    if service is None:
        return "Apprise can no longer use this channel's URL. Add the channel again."
    service.overflow_mode = apprise.OverflowMode.SPLIT  # Or a long message is refused for good.
    with apprise.Apprise(service).notify(
        message.body,
        message.title,
        notify_type=message.tone,
        body_format=apprise.NotifyFormat.TEXT,  # So it is escaped for services that take markup.
        timeout=SEND_SECONDS,
    ) as result:
        if result:
            return ""
        # Apprise's own words may quote the URL, so only a status code is taken from them.
        status = _HTTP_STATUS.search(" ".join(entry.message for entry in result.logs()))
    if status:
        return f"The service answered with HTTP status {status[1]}."
    return "The service could not be reached, or did not take the message."


def _service(url: str) -> Any:
    import apprise  # Slow to load, and most processes never need it.

    # Some URLs can name a template or key file. None may read this host's files.
    asset = apprise.AppriseAsset(
        app_id="MadaiOps", app_desc="MadaiOps", allow_path="", image_url_mask="", image_url_logo=""
    )
    return apprise.Apprise.instantiate(url, asset=asset)
