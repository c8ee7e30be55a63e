"""Binance's venues, and what their protocols share."""
