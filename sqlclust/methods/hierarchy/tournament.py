"""The least of n changing keys. Player i's is at place n + i, and place 1 holds the least and its player."""

import numpy as np

from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.twin import formula


@formula
def enter(keys: Floats, winners: Array, player: int, key: float) -> None:
    """Give a player a new key. `winners` are uint32."""
    place, winner = len(keys) // 2 + player, np.uint32(player)
    while place:
        keys[np.uint64(place)], winners[np.uint64(place)] = key, winner
        rival = np.uint64(place ^ 1)
        other = winners[rival]
        winner = other if keys[rival] < key else winner
        key = min(key, keys[rival])
        place >>= 1
