"""Items and their tags, as a sparse matrix whose columns go from the most used tag to the least."""
