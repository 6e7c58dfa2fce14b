"""The lake's own Dagster instance: runs in this process, the UI's server, and their history."""
