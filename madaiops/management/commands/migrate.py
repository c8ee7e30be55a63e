from typing import Any

from django.core.management.commands import migrate

from madaiops.launcher.database import connect_directly


class Command(migrate.Command):
    help = "Bring the database up to date. Every other command does so too when it starts."

    def handle(self, *args: Any, **options: Any) -> None:
        connect_directly().close()
        super().handle(*args, **options)
