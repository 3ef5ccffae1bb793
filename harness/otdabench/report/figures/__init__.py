"""Figures. `drawing.py` lists them, and only these modules import matplotlib."""
