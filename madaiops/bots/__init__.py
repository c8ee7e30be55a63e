"""How bots come in: what they send, their leases on strategies, and webhooks."""
