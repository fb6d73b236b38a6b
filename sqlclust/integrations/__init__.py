"""The functions inside other tools."""
