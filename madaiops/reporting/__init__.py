"""What people are told of the money: the desk's figures, curves, statements and their CSV."""
