"""Accounts, orders and their log, fills, positions, limits, the gate and dispatch."""
