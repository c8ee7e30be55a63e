"""The service's watch over itself, and what an outside monitor sees of it."""
