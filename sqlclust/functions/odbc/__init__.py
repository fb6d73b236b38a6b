"""The bridge to other databases."""
