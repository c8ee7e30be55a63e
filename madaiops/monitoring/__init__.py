"""What an outside monitor sees: the health check and the metrics."""
