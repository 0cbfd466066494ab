"""Mappings between tasks, and the methods that discover options."""
