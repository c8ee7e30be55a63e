from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "madaiops.notifications"

    def ready(self) -> None:
        from madaiops.notifications import queue, tasks  # noqa: F401  They receive signals.
