"""Words and phrases as patterns, and the index of which texts hold which patterns."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

import numpy as np
import regex
from numpy.typing import NDArray
from scipy import sparse

from whyword.arrays import Ints, Masks
from whyword.patterns.pattern import SECOND_TEXT, Pattern, chunk_spans, fold, part_of, words_in
from whyword.patterns.shapes import LongText, Shape, built_in_shapes, case_patterns
from whyword.text.edits import Edit
from whyword.text.units import UNSPACED, Span, Text

# As `str.split` has it.
_SPACE = r"[\s\x1c-\x1f]"
_NEXT_SPACE = regex.compile(_SPACE)
_PREVIOUS_SPACE = regex.compile(f"(?r){_SPACE}")
# So many characters on each side show where a word ends. A text without spaces would otherwise be split for each match.
_CONTEXT = 16
_OPENING_SIGNS = {"(", "[", "<"}
_CLOSING_SIGNS = set(")]>,:;!?")
_JOINING_SIGNS = {"-", ".", "/", "@", "=", "://"}
# Many patterns are looked for in the same few texts.
_fold = lru_cache(maxsize=512)(fold)
LONGEST_PHRASE = 3
# Fewer texts than this, or than one in a thousand, can show no association.
_FEWEST_TEXTS = 3
_RAREST_SHARE = 0.001
# A short text is lengthened to this quantile of the lengths, which is long but not unheard of.
_LONG_QUANTILE = 0.95


@dataclass(frozen=True)
class PhrasePattern(Pattern):
    """One or more `words` that follow each other, in any case."""

    words: tuple[str, ...]

    # "2004" is held against another number, since the shape [number] is a pattern too.
    _control_keeps_digits = True

    def find(self, text: Text) -> list[Span]:
        folded = _fold(part_of(text, self.segment))
        spans: list[Span] = []
        start = folded.find(self.words[0])
        while start >= 0:
            end = self._end_of_match(folded, start)
            if end is not None:
                spans.append(Span(start, end, self.segment))
            # "no no" stands twice in "no no no", but only one of the two can be removed.
            start = folded.find(self.words[0], end or start + 1)
        return spans

    def _end_of_match(self, folded: str, position: int) -> int | None:
        for word in self.words:
            while folded[position : position + 1].isspace():
                position += 1
            start, position = position, position + len(word)
            # The second test only saves time: it rules out most matches inside other words.
            goes_on = "a" <= word[-1] <= "z" and "a" <= folded[position : position + 1] <= "z"
            if not folded.startswith(word, start) or goes_on or not _is_whole_word(folded, start, position):
                return None
        return position

    def _matches_after(self, text: Text, edit: Edit) -> bool:
        return True


def phrase_of(words: tuple[str, ...], segment: int = 0) -> PhrasePattern:
    label = "".join(word if not place or _is_attached(words, place) else f" {word}" for place, word in enumerate(words))
    return PhrasePattern(label, words, segment=segment)


def pattern_named(name: str, shapes: Iterable[Pattern]) -> Pattern:
    """Return the pattern that a name in an audit's table or a flag stands for: a shape, or else a phrase."""
    for shape in shapes:
        # A shape may be named with a word that it holds, as in: [dateline] with "reuters"
        if name.partition(' with "')[0].casefold() == shape.name.casefold():
            return shape
    label = name.removesuffix(SECOND_TEXT)
    segment = int(label != name)
    if words := words_in(label):
        return phrase_of(tuple(words), segment)
    # Such as <br />, which is no word.
    return Shape(label, regex.compile(regex.escape(label), regex.IGNORECASE), segment=segment)


def _is_attached(words: tuple[str, ...], place: int) -> bool:
    """Whether a word is usually written without a space before it, as in "(ap)" and "posting-host:"."""
    before, word = words[place - 1], words[place]
    if UNSPACED.match(before) and UNSPACED.match(word):
        return True
    is_joined = (word in _JOINING_SIGNS and place < len(words) - 1) or (before in _JOINING_SIGNS and place > 1)
    return is_joined or before in _OPENING_SIGNS or word[0] in _CLOSING_SIGNS


def _is_whole_word(folded: str, start: int, end: int) -> bool:
    first, last = max(start - _CONTEXT, 0), end + _CONTEXT
    space_before = _PREVIOUS_SPACE.search(folded, pos=first, endpos=start)
    space_after = _NEXT_SPACE.search(folded, pos=end, endpos=last)
    chunk_start = space_before.end() if space_before else first
    chunk_end = space_after.start() if space_after else last
    return (start - chunk_start, end - chunk_start) in chunk_spans(folded[chunk_start:chunk_end])


class PatternIndex:
    """`holds` has a row per text and a column per pattern: first the `shapes`, then words and phrases.

    A pattern in fewer than `fewest_texts` texts is left out, unless it is the user's.
    """

    shapes: list[Pattern]
    unmatched: list[Pattern]  # The user's patterns that match no text.
    lengths: Ints  # Each text's number of words, without punctuation.

    def __init__(
        self,
        texts: Sequence[Text],
        user_patterns: Sequence[Pattern] = (),
        advance: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.fewest_texts = max(_FEWEST_TEXTS, int(len(texts) * _RAREST_SHARE))
        segments = range(1 if all(isinstance(text, str) for text in texts) else 2)
        blocks = [sparse.csc_array(self._index_shapes(texts, user_patterns, segments))]
        # For each column, the ids of its words. A shape has none.
        self._word_ids: list[tuple[int, ...]] = [()] * len(self.shapes)
        for phrases_held, word_ids in self._index_phrases(texts, segments, advance):
            blocks.append(phrases_held)
            self._word_ids += map(tuple, word_ids.tolist())
        self._column_of_ids = {ids: column for column, ids in enumerate(self._word_ids) if ids}
        self.holds = sparse.hstack(blocks, format="csc", dtype=np.float64)
        self.text_counts: Ints = np.diff(self.holds.indptr).astype(np.int64)
        self.phrase_lengths: Ints = np.array([len(ids) for ids in self._word_ids], np.int64)

    def __len__(self) -> int:
        return len(self._word_ids)

    @property
    def words(self) -> set[str]:
        """Every word in any text, however rare."""
        return {word for word, _ in self._vocabulary}

    def pattern(self, column: int) -> Pattern:
        return self.shapes[column] if column < len(self.shapes) else self.word(column)

    def word(self, column: int) -> PhrasePattern:
        """The word or phrase of a column that is no shape's."""
        words = [self._vocabulary[word_id] for word_id in self._word_ids[column]]
        return phrase_of(tuple(word for word, _ in words), segment=words[0][1])

    def column(self, pattern: Pattern) -> int | None:
        """Return the pattern's column in the index, or None if it is too rare or too long to have one."""
        if not isinstance(pattern, PhrasePattern):
            return self.shapes.index(pattern) if pattern in self.shapes else None
        word_ids = tuple(self._id_of_word.get((word, pattern.segment), -1) for word in pattern.words)
        return self._column_of_ids.get(word_ids)

    def pattern_named(self, name: str) -> Pattern:
        return pattern_named(name, self.shapes)

    def rows(self, column: int) -> Ints:
        """The texts that hold a pattern."""
        start, end = self.holds.indptr[column : column + 2]
        return np.asarray(self.holds.indices[start:end], np.int64)

    def parent_columns(self) -> Ints:
        """For each phrase, itself without its last word and without its first. Any other pattern is its own parent."""
        parents = np.repeat(np.arange(len(self))[:, None], 2, axis=1)
        for ids, column in self._column_of_ids.items():
            if len(ids) > 1:
                parents[column] = self._column_of_ids[ids[:-1]], self._column_of_ids[ids[1:]]
        return parents

    def _index_shapes(self, texts: Sequence[Text], user_patterns: Sequence[Pattern], segments: range) -> Masks:
        sought = []
        for segment in segments:
            lengths = [len(part_of(text, segment)) for text in texts]
            usual, long = np.quantile(lengths, [0.5, _LONG_QUANTILE]).astype(int).tolist()
            patterns = [*user_patterns, *built_in_shapes(), *case_patterns(), LongText("[long text]", usual, long)]
            sought += [replace(pattern, segment=segment) for pattern in patterns]
        held = np.array([[pattern.is_in(text) for pattern in sought] for text in texts], bool)
        is_listed = held.sum(axis=0) >= [1 if pattern.from_user else self.fewest_texts for pattern in sought]
        self.shapes = [pattern for pattern, listed in zip(sought, is_listed, strict=True) if listed]
        matched = {pattern.label for pattern in self.shapes}
        self.unmatched = [pattern for pattern in user_patterns if pattern.label not in matched]
        return held[:, is_listed]

    def _index_phrases(
        self, texts: Sequence[Text], segments: range, advance: Callable[[int], None]
    ) -> Iterator[tuple["sparse.csc_array[np.bool_]", NDArray[np.int32]]]:
        """For each length, the texts that hold each common phrase, and the ids of its words.

        Only a common phrase is made longer, so most never take any memory.
        """
        # A word has one id in the first text of a pair, and another in the second.
        next_id = count().__next__
        ids_by_segment: list[dict[str, int]] = [defaultdict(next_id) for _ in segments]
        ids = array("i")
        part_sizes = []
        for text in texts:
            for segment in segments:
                words = words_in(part_of(text, segment))
                ids.extend(map(ids_by_segment[segment].__getitem__, words))
                part_sizes.append(len(words))
            advance(1)
        self._id_of_word = {(word, at): word_id for at in segments for word, word_id in ids_by_segment[at].items()}
        self._vocabulary = sorted(self._id_of_word, key=self._id_of_word.__getitem__)

        # For all words of all texts in one sequence: the id, the row, and whether a phrase goes on after the word.
        id_array = np.array(ids, np.int32)
        parts = np.repeat(np.arange(len(part_sizes), dtype=np.int32), part_sizes)
        rows = parts // len(segments)
        is_wordlike = np.array([word[0].isalnum() for word, _ in self._vocabulary], bool)[id_array]
        self.lengths = np.bincount(rows[is_wordlike], minlength=len(texts))
        continues = np.append(is_wordlike[:-1] & is_wordlike[1:] & (parts[:-1] == parts[1:]), False)

        starts = np.arange(len(id_array))
        # A number for the phrase at each start, the same wherever that phrase stands.
        codes = id_array.astype(np.int64)
        for size in range(1, LONGEST_PHRASE + 1):
            _, first_places, columns = np.unique(codes, return_index=True, return_inverse=True)
            cells = (np.ones(len(starts), bool), (rows[starts], columns))
            held = sparse.csc_array(cells, (len(texts), len(first_places)))
            is_common = np.diff(held.indptr) >= self.fewest_texts
            common_starts = starts[first_places[is_common]]
            yield held[:, is_common], id_array[common_starts[:, None] + np.arange(size)]
            can_grow = is_common[columns] & continues[starts + size - 1]
            starts = starts[can_grow]
            codes = columns[can_grow] * len(self._vocabulary) + id_array[starts + size]
