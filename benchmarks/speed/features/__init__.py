"""Timings of the features that have no benchmark of their own."""
