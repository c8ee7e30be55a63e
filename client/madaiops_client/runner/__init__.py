"""`madaiops-run`: starts a Python program with ccxt taken over."""
