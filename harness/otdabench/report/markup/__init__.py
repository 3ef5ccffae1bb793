"""A document in each markup language."""
