"""Experiments: many variants of one spec, trained as ensembles and compared."""
