"""The endpoints under /api/v1, whose docstrings are the OpenAPI description, and /hooks."""
