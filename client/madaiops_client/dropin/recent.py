from collections import OrderedDict
from typing import Any

MOST = 20_000


class Recent(OrderedDict[Any, Any]):
    """Forgets its oldest entries, so that a bot can run for months."""

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        if len(self) > MOST:
            self.popitem(last=False)
