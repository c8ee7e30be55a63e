"""What a person does to orders: place, amend, cancel, close, pause and kill."""
