"""Topics from tags."""
