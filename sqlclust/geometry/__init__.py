"""Metrics, the k-d tree and blocked distances."""
