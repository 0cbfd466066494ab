"""The functions that `import pod_logic` offers."""
