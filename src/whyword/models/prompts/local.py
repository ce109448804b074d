"""What prompted models on this machine share, and the kind that has an encoder."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.transformer import length_limit
from whyword.models.contract import Capability, digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, Tokens
from whyword.models.prompts.answers import Answer, AnswerTokens
from whyword.models.prompts.frame import Frame
from whyword.models.prompts.prompted import LOW_COVERAGE, Prompted, low_coverage_note, require_single_text
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.units import Splitter, Text

_BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}


class LocalModel(TokenModel):
    """Its raw outputs are the log-probabilities of the classes' answers."""

    prompted = True

    def __init__(self, network: Any, tokenizer: Any, request: Prompted, options: LoadOptions) -> None:
        self.frame = Frame(tokenizer, request.prompt, request.chat)
        own = borrow(network, options.device)
        self._encodes = bool(own.config.is_encoder_decoder)
        words = (own.get_encoder() if self._encodes else own).get_input_embeddings()
        name = f"{own.config.name_or_path or type(network).__name__} (prompted)"
        # No special token stands in for a word: to a language model they mean that a text or a turn ends.
        super().__init__(own, [words], name, Outputs("logits"), list(request.answers), {}, options)
        self.internals = TokenInternals(self)
        self.batch_tokens = _BATCH_TOKENS.get(torch.device(self.device).type, _BATCH_TOKENS["cpu"])
        self._spelled = {name: self._tokenized(name, answers) for name, answers in request.answers.items()}
        self.answers = AnswerTokens(self._spelled)
        self.limit = length_limit(own, tokenizer) - (0 if self._encodes else self.answers.depth)
        # Refuses a prompt that leaves no room for a text.
        self.frame.tokens("", self.limit - 1)

    def _tokenized(self, name: str, answers: Sequence[str]) -> list[Answer]:
        found = [self.frame.answer(answer, continues=not self._encodes) for answer in answers]
        unknown = self.frame.tokenizer.unk_token_id
        if known := [tokens for tokens in found if tokens and unknown not in tokens]:
            return known
        raise WhywordError(f"This model cannot write {answers[0]!r}. Give the class {name!r} other answers.")

    def has(self, capability: Capability) -> bool:
        # Each token of an answer has an attention of its own.
        return capability is not Capability.ATTENTION and super().has(capability)

    def tokenize(self, text: Text) -> Tokens:
        return self.frame.tokens(require_single_text(text), self.limit)

    def _read(self, text: Text, units: str | Splitter, breaks: bool) -> ParsedText:
        # A token may hold a part of the prompt too, so none is ever dropped.
        return replace(super()._read(text, units, breaks), drops_ids=False)

    @abstractmethod
    def stem_logits(self, batch: Batch) -> Tensor:
        """With shape (rows, the answers' stems, vocabulary)."""

    def plain(self, batch: Batch) -> Tensor:
        return self.answers.by_class(self.stem_logits(batch))

    def along(self, paths: Sequence[Tensor]) -> Tensor:
        """`stem_logits`, from the logits before each token of each of the answers' paths, and after its last."""
        pairs = zip(self.answers.paths, paths, strict=True)
        found = {path[:size]: logits[:, size] for path, logits in pairs for size in range(len(path) + 1)}
        return torch.stack([found[stem] for stem in self.answers.stems], dim=1)

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        coverages = np.exp(logsumexp(raw[:whole], axis=1))
        if np.median(coverages) >= LOW_COVERAGE:
            return []
        typical = np.argsort(coverages)[(whole - 1) // 2]
        with self.turn, torch.no_grad(), exact_float32(self.device):
            likeliest = self.stem_logits(self.batch([rows[typical]]))[0, 0].softmax(dim=-1).topk(3)
        tokens = [self.frame.tokenizer.decode([token]) for token in likeliest.indices.tolist()]
        return [low_coverage_note(coverages[typical], zip(tokens, likeliest.values.tolist(), strict=True))]

    def fingerprint(self) -> str:
        return digest(super().fingerprint(), self.frame.before, self.frame.after, self._spelled, self.limit)


class EncodingModel(LocalModel):
    """Its encoder reads the prompt and the text together, in both directions, so no part can be computed once."""

    def stem_logits(self, batch: Batch) -> Tensor:
        network: Any = self.network
        mask = batch.attended.long()
        encoded = network.get_encoder()(input_ids=batch.ids, attention_mask=mask)
        settings = network.generation_config
        opening = [settings.decoder_start_token_id, settings.forced_bos_token_id]
        opening = [token for token in opening if token is not None]

        def decoded(path: Answer) -> Tensor:
            ids = batch.ids.new_tensor([*opening, *path]).expand(len(mask), -1)
            found = network(encoder_outputs=encoded, attention_mask=mask, decoder_input_ids=ids, use_cache=False)
            logits: Tensor = found.logits[:, len(opening) - 1 :]
            return logits

        return self.along([decoded(path) for path in self.answers.paths])
