"""A model as arrays and named parameters, with its PyMC form and the checks that it is proper."""
