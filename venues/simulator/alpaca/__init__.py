"""The Alpaca dialect."""
