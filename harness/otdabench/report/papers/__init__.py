"""Results against the papers' numbers and claims. Start at `comparison.py`."""
