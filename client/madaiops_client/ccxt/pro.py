"""Stands in for `ccxt.pro`."""

import ccxt.pro as _stock

from madaiops_client.dropin.modules import stand_in as _stand_in

__all__, __getattr__ = _stand_in(_stock)
