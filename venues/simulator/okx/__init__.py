"""The OKX dialect."""
