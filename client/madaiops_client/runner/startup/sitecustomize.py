"""Python imports this as it starts. It has ccxt taken over if and when the program imports it.

Python ignores a failure here, and the bot would then trade at the venue. So the client is imported
only along with ccxt, where a failure stops the bot. It may be any Python, with any packages.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any


class _CcxtFinder:
    def find_spec(self, name: str, *arguments: Any) -> ModuleSpec | None:
        if name != "ccxt":
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _CcxtFinder))
        spec: Any = next(filter(None, (each.find_spec(name, *arguments) for each in others)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_take_over(module: ModuleType) -> None:
                load(module)
                _take_over()

            spec.loader.exec_module = load_and_take_over
        return spec


def _take_over() -> None:
    try:
        from madaiops_client.dropin.modules import take_over
    except ImportError as error:
        advice = f"Install the MadaiOps client into the bot's own Python, {sys.executable}"
        raise SystemExit(f"madaiops-run: {error}. {advice}") from error
    take_over()


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _CcxtFinder())
    _run_the_one_that_this_hides()
