"""Write tables as CSV, TSV, JSON Lines, Parquet and xlsx."""
