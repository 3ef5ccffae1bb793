"""Where cells run: in this process, in workers, or on Slurm."""
