"""The paper account, its simulated venue, and a bot that keeps the first screen alive."""

from madaiops.demo.paper import paper_control

__all__ = ["paper_control"]
