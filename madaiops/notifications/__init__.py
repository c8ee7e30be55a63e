"""Alerts reach people through Apprise, from a queue in PostgreSQL."""
