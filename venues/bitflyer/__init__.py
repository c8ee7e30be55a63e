"""bitFlyer Lightning: spot markets, without client ids or a stream."""
