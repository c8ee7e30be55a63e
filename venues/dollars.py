"""The assets that count as one US dollar, for a rough value."""

# In the order in which their markets are tried for a price.
DOLLARS = ("USDT", "USDC", "FDUSD", "USD", "USD1", "TUSD", "USDP", "DAI", "BFUSD", "BNFCR")
