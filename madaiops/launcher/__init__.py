"""Runs the service on one machine: the embedded servers and the supervised roles."""
