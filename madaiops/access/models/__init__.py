from madaiops.access.models.tokens import Token

__all__ = ["Token"]
