"""The commands that change or read a dataset of the lake."""
