"""Celery carries wake-ups only. PostgreSQL holds the work, so a lost message loses nothing."""

from celery import Celery
from django.conf import settings

# Each queue has its own worker process, so that sending never waits behind reconciling.
THREADS_BY_QUEUE = {"submit": 64, "reconcile": 32}
WORKER_READY = "The worker is ready."  # Logged once it takes work.

app = Celery("madaiops")
app.set_default()
app.autodiscover_tasks(["orders", "reconciliation"])
app.add_defaults(
    lambda: {
        "broker_url": settings.REDIS_URL.replace("unix://", "redis+socket://", 1),
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "broker_transport_options": {
            "ack_emulation": False,
            "max_retries": 0,
            "socket_connect_timeout": 1,
            "socket_timeout": 2,
            "socket_keepalive": True,
        },
        "task_protocol": 1,  # A third of the fields to write and read.
        "task_publish_retry": False,
        "task_ignore_result": True,
        "task_default_queue": "submit",
        "task_routes": {"reconciliation.*": {"queue": "reconcile"}},
        "worker_pool": "threads",
        "worker_prefetch_multiplier": 0,
        "worker_enable_remote_control": False,
        "worker_disable_rate_limits": True,
        # It spares us a warning, and cancels nothing: no task of ours is acknowledged late.
        "worker_cancel_long_running_tasks_on_connection_loss": True,
    }
)
