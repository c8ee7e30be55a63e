"""Every setting comes from the environment or the data folder; docs/deploying.md lists them."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from madaiops.launcher import environment
from madaiops.monitoring import logs

DATA_DIR = environment.data_dir()
_secrets = environment.read_secrets(DATA_DIR)
SECRET_KEY = _secrets["SECRET_KEY"]
ENCRYPTION_KEY = _secrets["ENCRYPTION_KEY"]
METRICS_TOKEN = _secrets["METRICS_TOKEN"]
if not re.fullmatch(r"([\w+/-]{43}=)?", ENCRYPTION_KEY, re.ASCII):
    raise ImproperlyConfigured("MADAIOPS_ENCRYPTION_KEY must be 32 random bytes in base64.")

# Set by the command line in the long-running processes: web, worker, timer or streams.
ROLE = os.environ.get("MADAIOPS_ROLE", "")

INSTALLED_APPS = [
    "madaiops",
    "madaiops.access",
    "madaiops.notifications",
    "madaiops.bots",
    "orders",
    "reconciliation",
    "pgtrigger",
    "django_htmx",
    "ninja",  # For the API description's page, which would otherwise load from a CDN.
    "axes",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "madaiops.monitoring.middleware.MonitorsMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "madaiops.access.middleware.AccessMiddleware",
    "axes.middleware.AxesMiddleware",
]
# A browser runs nothing but our own files.
SECURE_CSP = {
    "default-src": [CSP.NONE],
    "script-src": [CSP.SELF],
    "style-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "connect-src": [CSP.SELF],
    "media-src": [CSP.SELF],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}
ROOT_URLCONF = "madaiops.urls"
ASGI_APPLICATION = "madaiops.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = os.environ.get("MADAIOPS_TIME_ZONE", "").strip() or "UTC"
if TIME_ZONE != "UTC":  # Listing the zones takes a moment.
    TIME_ZONE = {name.lower(): name for name in available_timezones()}.get(TIME_ZONE.lower(), "")
if not TIME_ZONE:
    raise ImproperlyConfigured("MADAIOPS_TIME_ZONE must be a zone's name, such as Europe/Berlin.")
DESK_CURRENCY = os.environ.get("MADAIOPS_CURRENCY", "").strip().upper() or "USD"
if not re.fullmatch("[A-Z0-9]{2,10}", DESK_CURRENCY):
    raise ImproperlyConfigured("MADAIOPS_CURRENCY must be an asset's code, such as USD or EUR.")
USE_I18N = False

AUTH_USER_MODEL = "access.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
LOGIN_URL = "login"
SESSION_COOKIE_AGE = 7 * 24 * 3600
OTP_TOTP_ISSUER = "MadaiOps"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "madaiops.access.lockout.client_address"
AXES_USERNAME_CALLABLE = "madaiops.access.lockout.attempted_name"
AXES_LOCKOUT_CALLABLE = "madaiops.access.lockout.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
# A failure's record keeps the rest of its form. The field `password` is always hidden.
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "current_password", "repeated_password"]
AXES_DISABLE_ACCESS_LOG = True  # The audit trail has the sign-ins.

# The wheel carries templates and static files inside the package, the checkout beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["madaiops.dashboard.templatetags.console"],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

# PostgreSQL and Redis: the embedded servers, unless a URL names another.
_sockets = environment.socket_dir(DATA_DIR)
EMBEDDED_POSTGRES = not os.environ.get("DATABASE_URL")
EMBEDDED_REDIS = not os.environ.get("REDIS_URL")

if not (EMBEDDED_POSTGRES or os.environ["DATABASE_URL"].startswith(("postgres:", "postgresql:"))):
    raise ImproperlyConfigured("DATABASE_URL must start with postgresql://.")
_connections = os.environ.get("MADAIOPS_DATABASE_CONNECTIONS", "").strip() or "32"
if not _connections.isdecimal() or int(_connections) < 4:
    raise ImproperlyConfigured("MADAIOPS_DATABASE_CONNECTIONS must be a number, 4 or more.")
# A web process keeps pools apart for orders and for bots' reads. The console has the rest.
WEB_POOLS = {"orders": max(int(_connections) * 3 // 8, 2), "reads": int(_connections) // 4}
_database: dict[str, Any] = (
    {"NAME": "madaiops", "USER": "madaiops", "HOST": str(_sockets), "PORT": 5432}
    if EMBEDDED_POSTGRES
    else dict(dj_database_url.config())
)
_database["ENGINE"] = "django.db.backends.postgresql"
_session = {
    "plan_cache_mode": "force_generic_plan",
    "random_page_cost": "1.1",  # The rows that orders need are in memory.
    "jit": "off",
    # A process that freezes or is cut off must not keep an account's row locked.
    "idle_in_transaction_session_timeout": "3s",
    # Long enough to outlast such a process. The timer works for all accounts, and comes again.
    "lock_timeout": "250ms" if ROLE == "timer" else "4s",
    "statement_timeout": "15s" if ROLE else "10min",
}
_database["OPTIONS"] = {
    "application_name": f"madaiops {ROLE}".strip(),
    "options": " ".join(f"-c {name}={value}" for name, value in _session.items()),
    "prepare_threshold": 1,  # Only the stores prepare: Django sends its values in the text.
    "connect_timeout": 2,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 4000,
    **_database.get("OPTIONS", {}),
    "pool": {
        "min_size": 1 if ROLE == "web" else 2,
        "max_size": int(_connections) - (sum(WEB_POOLS.values()) if ROLE == "web" else 0),
        "max_idle": 60,
        "timeout": 2,
        # Give up early and try again on demand: a long backoff would outlast the outage.
        "reconnect_timeout": 1,
    },
}
DATABASES = {"default": _database}

REDIS_URL = f"unix://{_sockets}/redis.sock" if EMBEDDED_REDIS else os.environ["REDIS_URL"]
if not REDIS_URL.startswith(("redis://", "rediss://", "unix://")):
    raise ImproperlyConfigured("REDIS_URL must start with redis://, rediss:// or unix://.")
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL]},
    }
}

# Without a public address the service answers on loopback alone. With one, it expects a TLS proxy.
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
PUBLIC_URL = os.environ.get("MADAIOPS_PUBLIC_URL", "").strip().rstrip("/").lower()
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    if not _public.hostname or f"https://{_public.netloc}" != PUBLIC_URL:
        raise ImproperlyConfigured("MADAIOPS_PUBLIC_URL must look like https://ops.example.com.")
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# An outside monitor's address, which the timer pings for as long as all is well.
HEARTBEAT_URL = os.environ.get("MADAIOPS_HEARTBEAT_URL", "").strip()
if not re.fullmatch(r"(https?://[^\s/?#@]+([/?]\S*)?)?", HEARTBEAT_URL):
    raise ImproperlyConfigured("MADAIOPS_HEARTBEAT_URL must look like https://HOST/PATH.")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": logs.JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"filters": [logs.is_not_health_check]},
        # The pool warns at every failed try. Whoever needed the connection reports it once.
        "psycopg.pool": {"level": "ERROR"},
        # These two can quote a notification channel's URL, which is its secret.
        "apprise": {"propagate": False},
        "urllib3": {"level": "ERROR"},
        **{
            package: {"level": "INFO" if ROLE else "WARNING"}
            for package in ("madaiops", "reconciliation", "orders", "venues")
        },
    },
}
