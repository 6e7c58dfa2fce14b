"""What a run gives back: its tables, its summary and its model."""
