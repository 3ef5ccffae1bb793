"""The machine that cells run on: its devices, threads, clock and memory."""
