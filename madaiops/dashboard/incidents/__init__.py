"""The pages that lead from an alert back to trading."""
