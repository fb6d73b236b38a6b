"""Rank clustering: runs of sorted values that each follow their own power law."""
