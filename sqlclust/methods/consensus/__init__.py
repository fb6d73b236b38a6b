"""One clustering from many, in memory linear in the rows."""
