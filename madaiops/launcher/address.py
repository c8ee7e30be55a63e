"""Where people find the console, for links in messages and on the command line."""

import logging

from django.conf import settings

from madaiops.launcher.environment import data_dir, write_private

logger = logging.getLogger(__name__)

FILE = "console-address"
DEFAULT = "http://127.0.0.1:8000"


def remember(host: str, port: int) -> None:
    """Only the web process is told its port, so it leaves word for the others."""
    host = f"[{host}]" if ":" in host else host
    try:
        write_private(data_dir() / FILE, f"http://{host}:{port}")
    except OSError as error:  # A full disk must not keep the console from starting.
        logger.warning("Links in messages may name an earlier port: %s", error)


def link(path: str) -> str:
    if settings.PUBLIC_URL:
        return f"{settings.PUBLIC_URL}{path}"
    try:
        return (data_dir() / FILE).read_text() + path
    except OSError:  # No console has run on this data folder yet.
        return DEFAULT + path
