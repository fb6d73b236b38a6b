"""Rank clustering."""
