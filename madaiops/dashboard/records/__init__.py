"""The audit trail, and the exports."""
