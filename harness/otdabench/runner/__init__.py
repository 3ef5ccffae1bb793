"""Running a suite. Start at `suite_runner.py`; `cell.py` has what one cell does."""
