"""The bitFlyer dialect."""
