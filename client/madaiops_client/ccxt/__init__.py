"""Stands in for `ccxt`. Private calls go to MadaiOps, and all else is ccxt's own."""

try:
    import ccxt as _stock
except ModuleNotFoundError as error:
    error.add_note("The drop-in needs ccxt. Install the client with its extra: client[ccxt]")
    raise

from madaiops_client.dropin.modules import stand_in as _stand_in

__all__, __getattr__ = _stand_in(_stock)
