"""Administration without a shell, limits, bots and the audit trail."""
