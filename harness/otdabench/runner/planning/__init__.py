"""Before any cell runs: what each depends on, and which have a current result."""
