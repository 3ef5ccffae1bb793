"""Statistics and tables of stored results, without torch.

`boards.py` sorts the cells. Section plugins turn boards into a `Document`, which a format, such as
`markdown.py`, writes out. `formats.py` is the way in, and `gate.py` compares two sets of results.
"""
