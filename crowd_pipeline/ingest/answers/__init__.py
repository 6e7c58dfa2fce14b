"""What the readers of layouts and of platforms share: how cells hold answers, and which question to read."""
