"""Kraken's spot markets."""
