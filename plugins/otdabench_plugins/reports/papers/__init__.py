"""Results against published numbers (`matching.py`) and the papers' claims (`claims.py`)."""
