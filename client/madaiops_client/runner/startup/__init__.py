"""`madaiops-run` puts this folder on the PYTHONPATH, so nothing else belongs in it."""
