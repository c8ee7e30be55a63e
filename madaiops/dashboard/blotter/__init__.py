"""The blotter: open and recently closed orders, and the way back through history."""
