"""ccxt's private calls, answered by MadaiOps.

Each call is a function with ccxt's name and arguments, written as steps, so that it serves the
blocking and the asynchronous exchanges alike. `exchanges.py` makes methods of them.
"""
