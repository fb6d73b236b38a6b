"""A column of tags, or of lists of tags, in one spelling."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from sqlclust.features.column import Column
from sqlclust.features.table import Table, without_gaps
from sqlclust.runtime.arrays import Ints
from sqlclust.runtime.job import checkpoint

# Soft hyphens, zero-width spaces, direction marks and byte order marks. Joiners are part of a spelling.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_FINAL_SIGMA = re.compile(r"(?<=\w)σ\b")


class Tags(NamedTuple):
    rows: Ints  # the table's row for each tag that it holds
    codes: Ints  # that tag's position in `names`
    names: list[str]  # sorted


def normalise(tag: str) -> str:
    if not tag.isascii():
        folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", tag)).casefold()
        tag = _FINAL_SIGMA.sub("ς", unicodedata.normalize("NFKC", folded))  # folding misspells Greek words
    return " ".join(tag.lower().split())


def read_tags(table: Table, name: str) -> Tags:
    """NULL and blank tags are left out."""
    column, rows = table.columns[name], np.arange(table.size)
    if column.is_list:
        elements, offsets = column.elements
        lengths = table.pick(np.where(column.nulls, 0, np.diff(offsets)))
        firsts = table.pick(offsets[:-1]) - (np.cumsum(lengths) - lengths)
        rows = np.repeat(rows, lengths)
        table = Table({name: elements}, len(rows), firsts[rows] + np.arange(len(rows)))
    codes, names = _spellings(table.columns[name], table.pick(table.columns[name].categories[0]))
    is_tag = codes >= 0
    return Tags(rows, codes, names) if is_tag.all() else Tags(rows[is_tag], codes[is_tag], names)


def _spellings(column: Column, codes: Ints) -> tuple[Ints, list[str]]:
    checkpoint("reading tags")
    dense = without_gaps(codes)
    used = np.zeros(dense.max(initial=-1) + 2, np.int64)
    used[dense] = codes
    spelt = [normalise(str(tag)) for tag in Column("", column.categories[1]).python_values(used[:-1])]
    names = sorted(set(spelt) - {""})
    position = {name: code for code, name in enumerate(names)}
    return np.array([*(position.get(name, -1) for name in spelt), -1])[dense], names
