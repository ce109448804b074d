"""From a language model's logits to each class's log-probability."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from whyword.errors import WhywordError

Answer = tuple[int, ...]
_NEARLY_SURE = -1e-7


class AnswerTokens:
    """`stems` are the tokens after which logits are needed: none, and each beginning of an answer."""

    def __init__(self, by_class: Mapping[str, Sequence[Answer]]) -> None:
        owners: dict[Answer, str] = {}
        for name, own in by_class.items():
            for answer in own:
                if owners.setdefault(answer, name) != name:
                    raise WhywordError(f"This model cannot tell the answers of {owners[answer]!r} and {name!r} apart.")
        self._answers = list(owners)
        self._classes = [[at for at, owner in enumerate(owners.values()) if owner == name] for name in by_class]
        self.stems = sorted({answer[:size] for answer in owners for size in range(len(answer))})
        # The stems that no other continues. Reading these passes through all.
        self.paths = [stem for stem in self.stems if not any(stem == other[:-1] for other in self.stems if other)]
        self.depth = max(map(len, self.stems))
        self._place = {stem: at for at, stem in enumerate(self.stems)}
        # For each answer, the longer ones that begin with it and with no answer between.
        self._longer: dict[Answer, list[Answer]] = {answer: [] for answer in owners}
        for answer in owners:
            if shorter := [answer[:size] for size in range(len(answer)) if answer[:size] in owners]:
                self._longer[shorter[-1]].append(answer)

    def by_class(self, logits: Tensor) -> Tensor:
        """From shape (rows, stems, vocabulary) to (rows, classes). Their exponentials sum to the coverage."""
        totals = logits.float().logsumexp(dim=-1)

        def after(answer: Answer, start: int) -> Tensor:
            stems = [self._place[answer[:size]] for size in range(start, len(answer))]
            return (logits[:, stems, list(answer[start:])] - totals[:, stems]).sum(dim=1)

        scored = []
        for answer in self._answers:
            own = after(answer, 0)
            if longer := self._longer[answer]:
                # "spam" does not count the times that the model goes on to "spam report".
                going_on = torch.stack([after(other, len(answer)) for other in longer]).logsumexp(dim=0)
                own = own + torch.log(-torch.expm1(going_on.clamp(max=_NEARLY_SURE)))
            scored.append(own)
        each = torch.stack(scored, dim=1)
        return torch.stack([each[:, own].logsumexp(dim=1) for own in self._classes], dim=1)
