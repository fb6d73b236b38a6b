"""Threads, compilation, progress, cancellation and the memory budget."""
