"""The Bybit dialect: V5, for a unified account."""
