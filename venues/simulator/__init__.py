"""A venue to trade on without money, which can be told to misbehave."""
