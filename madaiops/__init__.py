"""Wiring, the command line and launcher, the HTTP API and the console."""
