"""Studies, their statistics and their reports."""
