"""Statistics, tables and figures of stored results. Free of torch.

`boards.py` sorts the cells. `tables/`, `papers/` and `gate.py` turn boards into a `Document`, which
`markup/` writes out, and `figures/` draws them. `formats.py` is the way in.
"""
