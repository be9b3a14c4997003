"""The posterior mode, its path along a penalty, and independent computations of it."""
