"""Bybit V5: spot and USDT perpetuals in one unified account."""
