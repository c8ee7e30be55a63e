"""Kraken's spot protocol: REST, and version 2 of its WebSocket."""
