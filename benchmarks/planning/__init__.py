"""Planning domains with problem generators, for measuring how far rules generalise."""
