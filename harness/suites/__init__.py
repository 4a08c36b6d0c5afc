"""Many runs, here or on Slurm, and their statistics."""
