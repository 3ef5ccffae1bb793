"""What the harness does around any solver: pose the problem, check the answer, move the rows."""
