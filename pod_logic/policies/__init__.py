"""Policies as relational tables, their algebra and their files, and the option protocol."""
