"""What the control API offers on Binance USD-M alone."""

from venues.simulator.binance.listen_keys import ListenKeys
from venues.simulator.commands import CommandGroup
from venues.simulator.core import Simulator


class UsdmCommands(CommandGroup):
    def __init__(self, simulator: Simulator, listen_keys: ListenKeys) -> None:
        super().__init__(simulator)
        self._listen_keys = listen_keys

    def expire_listen_key(self, key: str, silently: bool = True) -> None:
        self._listen_keys.expire(self._account(key).key, silently)
