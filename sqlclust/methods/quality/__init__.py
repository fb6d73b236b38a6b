"""Judging a clustering: by its own shape, or against another."""
