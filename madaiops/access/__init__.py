"""Who may do what: users, their roles, and the tokens of bots."""
