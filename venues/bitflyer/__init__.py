"""bitFlyer Lightning: spot markets, without client ids."""
