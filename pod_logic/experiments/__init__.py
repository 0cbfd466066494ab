"""Studies: methods compared over many trials, with statistics and a report."""
