"""OKX: spot and linear perpetual swaps in one wallet."""
