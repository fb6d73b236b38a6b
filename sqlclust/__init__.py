"""Clustering for people who live in SQL."""
