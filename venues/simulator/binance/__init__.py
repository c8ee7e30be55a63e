"""Binance's wire protocols, as the simulator speaks them."""
