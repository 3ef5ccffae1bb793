"""Running a suite. `suite_runner.py` has the whole of it in outline."""
