"""One module per command. All are imported at start-up, so they import their work inside functions."""
