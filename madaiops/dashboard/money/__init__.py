"""The pages of money: the overview, strategies, results, statements, markets and fills."""
