"""Exact solvers over sparse transitions."""
