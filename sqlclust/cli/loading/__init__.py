"""Files as people save them, into tables."""
