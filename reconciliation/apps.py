from django.apps import AppConfig


class ReconciliationConfig(AppConfig):
    name = "reconciliation"

    def ready(self) -> None:
        from reconciliation.incidents import anomalies, failures  # noqa: F401  They connect to signals.
        from reconciliation.runs import scheduling  # noqa: F401  They connect to signals.
