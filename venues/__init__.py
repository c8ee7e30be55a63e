"""The venue interface, one adapter per venue, request budgets and the simulator."""
