"""Alerts and bulletins reach people through Apprise, from a queue in PostgreSQL."""
