"""Reducing a stream of rows to a bounded set of weighted points, whatever its order."""
