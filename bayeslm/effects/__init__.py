"""Means, contrasts and slopes, and other quantities that follow from the draws."""
