"""The commands for labelling jobs, and `replay`."""
