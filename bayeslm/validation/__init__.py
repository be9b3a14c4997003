"""Cross-validation of a fit, and the comparison of fits by it."""
