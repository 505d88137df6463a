"""Losses: of each element (`pointwise`), and of a choice among classes (`classes`)."""
