"""The tags that each tag is most often seen with, and from those, the tags that an item lacks."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from sqlclust.methods.tags.products import best_products
from sqlclust.methods.tags.tagging import Tagging, places_in_rows

# Only an item's most used tags count as companions, which keeps its pairs linear in its tags.
MOST_PER_ITEM = 300
_COMPANIONS = 100
# Chosen on the even-numbered MIRFLICKR photos.
_SIZE_POWER, _POPULARITY_POWER, _PRIOR_ITEMS = 0.5, 0.2, 3


def companions(tagging: Tagging, most: int) -> csr_array:
    """Tags by tags: how often the column's tag is on the items of the row's, for the `most` best of a row.

    An item with many tags says less about each pair, and a tag that is everywhere less about any.
    """
    matrix, sizes, counts = tagging.matrix, tagging.sizes, tagging.counts
    evidence = matrix.copy()
    evidence.data = np.repeat(np.maximum(sizes, 1) ** -_SIZE_POWER, sizes)
    evidence.data *= (counts**-_POPULARITY_POWER)[matrix.indices]
    if sizes.max() > MOST_PER_ITEM:
        evidence.data[places_in_rows(matrix.indptr) >= MOST_PER_ITEM] = 0
        evidence.eliminate_zeros()
    found = best_products(
        matrix.T.tocsr(), evidence, eye_array(len(counts), format="csr"), most, "pairing tags"
    )
    found.data /= np.repeat(counts + _PRIOR_ITEMS, np.diff(found.indptr))
    return found


def recommend(tagging: Tagging, most: int) -> csr_array:
    """Items by tags: the summed companion scores of each item's best missing tags, from the best."""
    # An item's own tags may take up the first places of every list.
    listed = _COMPANIONS + min(most, _COMPANIONS * 10)
    return best_products(tagging.matrix, companions(tagging, listed), tagging.matrix, most, "recommending")
