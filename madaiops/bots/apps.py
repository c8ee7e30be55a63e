from django.apps import AppConfig


class BotsConfig(AppConfig):
    name = "madaiops.bots"

    def ready(self) -> None:
        from madaiops.bots import webhooks  # noqa: F401  It connects to a signal.
        from madaiops.bots.leases import cancel_for_silent_bots
        from reconciliation.housekeeping.timer import every_second

        every_second.connect(cancel_for_silent_bots)
