"""`madaiops drill`: force the rare faults, and compare what we showed with the venue."""
