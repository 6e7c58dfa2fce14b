"""A question of any kind as tables, and several questions in one result."""
