from madaiops.access.models.tokens import Token
from madaiops.access.models.users import Role, User

__all__ = ["Role", "Token", "User"]
