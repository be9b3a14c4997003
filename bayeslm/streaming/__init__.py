"""A Gaussian model of data that do not fit in memory, from a few passes over their blocks."""
