"""What a cell does: domains, then a task, a draw, a method and a score.

`cell.py`, with all that it imports, is part of every result's fingerprint.
"""
