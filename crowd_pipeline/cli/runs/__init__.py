"""The command `run`: its options, its steps, and what it writes and says."""
