"""Keeping exits in step with their positions, for as long as they live."""
