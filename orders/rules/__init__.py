"""The deciding parts: pure functions with no clock, database or network."""
