"""Linear algebra on plain arrays: least squares, penalised or Bayesian."""
