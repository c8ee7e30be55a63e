from django.core.management.commands import migrate


class Command(migrate.Command):
    help = "Bring the database up to date. Every other command does so too when it starts."
