"""Compiles a task to a flat program, and runs it over batches of bit-packed states."""
