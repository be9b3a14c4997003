"""Files and frames, read into clean columns."""
