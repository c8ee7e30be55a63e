"""One JSON object per log line, with whatever the caller passed as `extra`."""

import json
import logging
import re
import sys
import threading
from datetime import UTC, datetime
from typing import Any

# Django attaches the whole request to its records, headers and cookies included.
LEFT_OUT = {*vars(logging.makeLogRecord({})), "message", "asctime", "request"}

# Secrets that travel in URLs and headers, and so in the messages of libraries.
SECRETS = re.compile(
    r"""(?i:mops_[0-9a-f]{8,})  # A token or a webhook's secret, also at a mistyped address.
    | (?<=/hooks/)[^\s"']+ | (?<=signature=)[^\s"'&]+ | (?<=://)[^\s/@]*:[^\s/]*(?=@)
    | (?<=listenKey=)[^\s"'&]+ | (?<=password=)(?:'[^']*'|[^\s"'&]+)""",
    re.VERBOSE,
)
SECRET_HEADERS = re.compile(
    r"""\b((?:authorization|cookie|x-mbx-apikey|apca-api-[\w-]+|x-bapi-sign
    |(?:access|api)-(?:key|sign|passphrase))
    ["']?[:,]\ b?["'])[^"']+""",
    re.VERBOSE | re.IGNORECASE,
)


def without_secrets(text: str) -> str:
    return SECRET_HEADERS.sub(r"\1[hidden]", SECRETS.sub("[hidden]", text))


def log_crashes() -> None:
    """Python would print an uncaught exception as it is, with any secret in it."""

    def log(kind: Any, error: Any, traceback: Any) -> None:
        logging.getLogger(__name__).critical("Crashed", exc_info=(kind, error, traceback))

    sys.excepthook = log
    threading.excepthook = lambda crash: log(crash.exc_type, crash.exc_value, crash.exc_traceback)


def is_not_health_check(record: logging.LogRecord) -> bool:
    """Monitors ask all the time, and the answer already says what is wrong."""
    return getattr(getattr(record, "request", None), "path", "") != "/healthz"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        told = {key: value for key, value in vars(record).items() if key not in LEFT_OUT}
        if record.exc_info:
            told["exception"] = self.formatException(record.exc_info)
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": without_secrets(record.getMessage()),
        }
        entry |= {
            key: value if isinstance(value, int | float | None) else without_secrets(str(value))
            for key, value in told.items()
        }
        return json.dumps(entry)
