"""One clustering from many."""
