"""Scoring, explaining and reusing a clustering."""
