"""Whether a model describes its data, and how much its results owe to the prior."""
