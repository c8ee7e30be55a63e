"""The bots' HTTP API and event feed. It knows tokens only: no sessions, no middleware."""
