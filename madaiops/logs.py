"""One JSON object per log line, with whatever the caller passed as `extra`."""

import json
import logging
import re
from datetime import UTC, datetime

# Django attaches the whole request to its records, headers and cookies included.
LEFT_OUT = {*vars(logging.makeLogRecord({})), "message", "asctime", "request"}

# Secrets that travel in URLs, and so in the messages of libraries that we do not control.
SECRETS = re.compile(
    r"""(?i:mops_[0-9a-f]{8,})  # A token or a webhook's secret, also at a mistyped address.
    | (?<=/hooks/)[^\s"']+ | (?<=signature=)[^\s"'&]+ | (?<=://)[^\s/@]*:[^\s/]*(?=@)""",
    re.VERBOSE,
)


def without_secrets(text: str) -> str:
    return SECRETS.sub("[hidden]", text)


def is_not_health_check(record: logging.LogRecord) -> bool:
    """Monitors ask all the time, and the answer already says what is wrong."""
    return getattr(getattr(record, "request", None), "path", "") != "/healthz"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{key: value for key, value in vars(record).items() if key not in LEFT_OUT},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(
            {
                key: value if isinstance(value, int | float | None) else without_secrets(str(value))
                for key, value in entry.items()
            }
        )
