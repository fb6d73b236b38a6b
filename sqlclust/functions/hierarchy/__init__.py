"""Trees of rows, and their cuts."""
