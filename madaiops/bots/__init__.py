"""What stands between a bot and the order book: strategy leases and webhooks."""
