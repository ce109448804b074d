"""Which texts hold which patterns."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whyword.arrays import Ints, Masks
from whyword.patterns.pattern import Pattern, keys_of, part_of, phrase
from whyword.text.units import Text

LONGEST_PHRASE = 3


class Index:
    """`holds` has a row per text and a column per pattern: first the `expressions`, then words and phrases.

    A pattern in fewer than `least` texts is left out, unless it is the user's own.
    """

    def __init__(self, texts: Sequence[Text], expressions: Sequence[Pattern], advance: Callable[[int], None]) -> None:
        self.least = max(3, len(texts) // 1000)
        places = range(1 if all(isinstance(text, str) for text in texts) else 2)
        sought = [replace(pattern, segment=segment) for pattern in expressions for segment in places]
        found = np.zeros((len(texts), len(sought)), bool)
        # A word's number also tells which text of a pair it stands in.
        numbers: dict[tuple[str, int], int] = {}
        ids, sizes = array("i"), []
        for row, text in enumerate(texts):
            found[row] = [bool(pattern.find(text)) for pattern in sought]
            for segment in places:
                _, keys = keys_of(part_of(text, segment))
                ids.extend(numbers.setdefault((key, segment), len(numbers)) for key in keys)
                sizes.append(len(keys))
            advance(1)
        kept = found.sum(axis=0) >= [1 if pattern.own else self.least for pattern in sought]
        self.expressions = [pattern for pattern, keep in zip(sought, kept, strict=True) if keep]
        matched = {pattern.label for pattern in self.expressions}
        self.unmatched = [pattern for pattern in expressions if pattern.own and pattern.label not in matched]

        self._keys, self._ids = list(numbers), np.array(ids, np.int32)
        parts = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        wordlike = np.array([key[0].isalnum() for key, _ in self._keys], bool)[self._ids]
        rows = parts // len(places)
        # In words, without punctuation.
        self.lengths = np.bincount(rows[wordlike], minlength=len(texts))
        joins = wordlike[:-1] & wordlike[1:] & (parts[:-1] == parts[1:])
        blocks, starts = zip(*self._phrases(rows, np.append(joins, False), len(texts)), strict=True)
        self.holds = sparse.hstack([sparse.csc_array(found[:, kept]), *blocks], format="csc", dtype=np.float64)
        self.counts: Ints = np.diff(self.holds.indptr).astype(np.int64)
        self._starts = np.concatenate([np.zeros(len(self.expressions), np.int64), *starts])
        # The number of words in each pattern, or 0 for an expression.
        self.sizes = np.repeat(range(LONGEST_PHRASE + 1), [len(self.expressions), *map(len, starts)])

    def _phrases(
        self, rows: NDArray[np.int32], joins: Masks, texts: int
    ) -> Iterator[tuple["sparse.csc_array[np.bool_]", Ints]]:
        """For each length, the texts that hold each phrase, and one place where it starts.

        Only a common phrase is made longer, so most never take any memory.
        """
        starts, codes = np.arange(len(self._ids)), self._ids.astype(np.int64)
        for size in range(1, LONGEST_PHRASE + 1):
            _, first, columns = np.unique(codes, return_index=True, return_inverse=True)
            holds = sparse.csc_array((np.ones(len(starts), bool), (rows[starts], columns)), (texts, len(first)))
            common = np.diff(holds.indptr) >= self.least
            yield holds[:, common], starts[first[common]]
            growing = common[columns] & joins[starts + size - 1]
            starts = starts[growing]
            codes = columns[growing] * len(self._keys) + self._ids[starts + size]

    def __len__(self) -> int:
        return len(self.counts)

    def pattern(self, column: int) -> Pattern:
        if column < len(self.expressions):
            return self.expressions[column]
        start = self._starts[column]
        keys = [self._keys[number] for number in self._ids[start : start + self.sizes[column]]]
        return phrase(tuple(word for word, _ in keys), keys[0][1])

    def rows(self, column: int) -> Ints:
        return np.asarray(self.holds.indices[self.holds.indptr[column] : self.holds.indptr[column + 1]], np.int64)
