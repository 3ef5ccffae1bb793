"""Leaderboards, and all that a `TableSpec` can ask of them. Start at `building.py`."""
