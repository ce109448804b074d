"""From a language model's logits to each class's log-probability."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from whyword.errors import WhywordError
from whyword.models.prompts.prompted import classes_sharing_an_answer

# The token ids of an answer, or of its beginning.
Answer = tuple[int, ...]

# Keeps log(1 - p) finite where the model is sure to go on to a longer answer.
_MAX_LOG_PROB = -1e-7


class AnswerTokens:
    """The tokenized answers of all classes.

    Scoring them takes the next-token logits after each of the `stems`: the empty sequence, and every beginning of an
    answer short of the whole. Reading the `leaf_stems`, which no stem continues, passes through all of them.
    """

    def __init__(self, answers_by_class: Mapping[str, Sequence[Answer]]) -> None:
        if names := classes_sharing_an_answer(answers_by_class):
            raise WhywordError(f"This model cannot tell the answers of {names[0]!r} and {names[1]!r} apart.")
        self._answers_by_class = [list(dict.fromkeys(answers)) for answers in answers_by_class.values()]
        all_answers = [answer for answers in self._answers_by_class for answer in answers]
        self._extensions = _find_extensions(all_answers)

        self.stems = sorted({answer[:length] for answer in all_answers for length in range(len(answer))})
        continued_stems = {stem[:-1] for stem in self.stems if stem}
        self.leaf_stems = [stem for stem in self.stems if stem not in continued_stems]
        self.max_stem_length = max(map(len, self.stems))
        self._stem_index = {stem: index for index, stem in enumerate(self.stems)}

    def class_log_probs(self, logits: Tensor) -> Tensor:
        """From shape (rows, stems, vocabulary) to (rows, classes). Their exponentials sum to the coverage."""
        normalizers = logits.float().logsumexp(dim=-1)

        def log_prob_from(answer: Answer, start: int) -> Tensor:
            """The log-probability of the answer's tokens from `start` on, given those before it."""
            stems = [self._stem_index[answer[:length]] for length in range(start, len(answer))]
            token_log_probs = logits[:, stems, list(answer[start:])] - normalizers[:, stems]
            return token_log_probs.sum(dim=1)

        def log_prob_of(answer: Answer) -> Tensor:
            if not self._extensions[answer]:
                return log_prob_from(answer, 0)
            # "spam" does not count the times that the model goes on to "spam report".
            continuations = [log_prob_from(longer, len(answer)) for longer in self._extensions[answer]]
            log_prob_going_on = torch.stack(continuations).logsumexp(dim=0).clamp(max=_MAX_LOG_PROB)
            return log_prob_from(answer, 0) + torch.log(-torch.expm1(log_prob_going_on))

        by_class = [torch.stack(list(map(log_prob_of, answers))).logsumexp(dim=0) for answers in self._answers_by_class]
        return torch.stack(by_class, dim=1)


def _find_extensions(answers: Sequence[Answer]) -> dict[Answer, list[Answer]]:
    """For each answer, the longer ones that begin with it, with no answer in between."""
    extensions: dict[Answer, list[Answer]] = {answer: [] for answer in answers}
    for answer in answers:
        shorter_answers = [answer[:length] for length in range(len(answer)) if answer[:length] in extensions]
        if shorter_answers:
            extensions[shorter_answers[-1]].append(answer)
    return extensions
