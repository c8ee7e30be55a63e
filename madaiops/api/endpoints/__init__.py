"""The endpoints under /api/v1. Their docstrings are the OpenAPI description."""
