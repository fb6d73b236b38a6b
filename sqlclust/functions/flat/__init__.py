"""Methods that give one partition."""
