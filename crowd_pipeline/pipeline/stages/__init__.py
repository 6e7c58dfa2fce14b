"""One file per stage of the chain."""
