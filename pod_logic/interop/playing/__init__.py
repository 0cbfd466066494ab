"""Stepping through a task by hand."""
