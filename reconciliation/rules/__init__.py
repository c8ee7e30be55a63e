"""The deciding parts of reconciliation: no clock, database or network."""
