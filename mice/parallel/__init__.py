"""Spreading independent jobs over cores and clusters."""
