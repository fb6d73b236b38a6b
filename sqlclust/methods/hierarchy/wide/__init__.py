"""Trees in linear memory under any metric and any number of columns, where a k-d tree cannot prune."""
