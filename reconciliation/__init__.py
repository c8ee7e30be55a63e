"""Learning the truth from the venue: streams, passes, doubt, breaks, alerts, resuming."""
