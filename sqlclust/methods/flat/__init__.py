"""Methods that give one partition rather than a tree."""
