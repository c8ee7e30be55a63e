"""Alpaca: US shares."""
