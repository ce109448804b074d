"""What prompted models on this machine share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.adapters.transformer import length_limit
from whyword.models.contract import digest
from whyword.models.options import LoadOptions
from whyword.models.parsing import ParsedText, Row, Tokens
from whyword.models.prompts.answers import Answer, AnswerTokens
from whyword.models.prompts.prompted import TOKENS_TO_NAME, Prompted, describe_coverage, fit_to_prompt
from whyword.models.prompts.template import PromptTemplate
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.units import Splitter, Text

_CPU_BATCH_TOKENS = 2048
_GPU_BATCH_TOKENS = 16384


class LocalModel(TokenModel):
    """A prompted model in this process. Its raw outputs are the log-probabilities of the classes' answers."""

    prompted = True

    def __init__(self, network: Any, tokenizer: Any, source: Prompted, options: LoadOptions) -> None:
        self.template = PromptTemplate(tokenizer, source.prompt, source.chat)
        network = borrow(network, options.device)
        self._has_encoder = bool(network.config.is_encoder_decoder)
        text_reader = network.get_encoder() if self._has_encoder else network
        name = f"{network.config.name_or_path or type(network).__name__} (prompted)"
        super().__init__(network, name, options, "logits", list(source.answers))
        # It gets no `special` tokens to stand in for a word: to a language model they mean that a text or a turn ends.
        self.word_layers = [text_reader.get_input_embeddings()]
        # Each token of an answer attends differently, so there is no one attention over the text.
        self.internals = TokenInternals(self, shows_attention=False)
        self.batch_tokens = _GPU_BATCH_TOKENS if self.on_gpu else _CPU_BATCH_TOKENS
        self._answer_ids = {name: self._tokenize_answers(name, answers) for name, answers in source.answers.items()}
        self.answers = AnswerTokens(self._answer_ids)
        # The most tokens of prompt and text together. Without an encoder, the answer must fit behind them.
        self.max_length = length_limit(network, tokenizer)
        if not self._has_encoder:
            self.max_length -= self.answers.max_stem_length
        # Refuses a prompt that leaves no room for a text.
        self.template.tokenize("", self.max_length - 1)

    def _tokenize_answers(self, class_name: str, answers: Sequence[str]) -> list[Answer]:
        """The token ids of those of the class's answers that the model can write."""
        tokenized = [self.template.tokenize_answer(answer, not self._has_encoder) for answer in answers]
        unknown_id = self.template.tokenizer.unk_token_id
        writable = [ids for ids in tokenized if ids and unknown_id not in ids]
        if not writable:
            raise WhywordError(f"This model cannot write {answers[0]!r}. Give the class {class_name!r} other answers.")
        return writable

    def tokenize(self, text: Text) -> Tokens:
        return self.template.tokenize(text, self.max_length)

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        return self.encode([fit_to_prompt(self.template.pieces, text) for text in texts])

    def trial_row(self) -> Row:
        return self.alone([trial.SHORT_TEXT])[0]

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        # A token may hold a part of the prompt too, so none is ever dropped.
        return replace(super()._read(text, units), drops_ids=False)

    @abstractmethod
    def stem_logits(self, batch: Batch) -> Tensor:
        """The next-token logits after each of the answers' stems, with shape (rows, stems, vocabulary)."""

    def plain_forward(self, batch: Batch) -> Tensor:
        return self.answers.class_log_probs(self.stem_logits(batch))

    def gather_stems(self, leaf_logits: Sequence[Tensor]) -> Tensor:
        """Collect the result of `stem_logits` from the logits at every position of each leaf stem."""
        logits_by_stem = {}
        for leaf, logits in zip(self.answers.leaf_stems, leaf_logits, strict=True):
            for length in range(len(leaf) + 1):
                logits_by_stem[leaf[:length]] = logits[:, length]
        return torch.stack([logits_by_stem[stem] for stem in self.answers.stems], dim=1)

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        return describe_coverage(raw[:whole], lambda index: self._likeliest_first_tokens(rows[index]))

    def _likeliest_first_tokens(self, row: Row) -> list[tuple[str, float]]:
        with self.lock, torch.no_grad(), exact_float32(self.device):
            # The first stem is the empty one.
            log_probs, ids = self.stem_logits(self.batch([row]))[0, 0].log_softmax(dim=-1).topk(TOKENS_TO_NAME)
        return list(zip(map(self.template.tokenizer.decode, ids.tolist()), log_probs.tolist(), strict=True))

    def fingerprint(self) -> str:
        weights = super().fingerprint()
        return digest(weights, *self.template.pieces, self._answer_ids, self.max_length)


class EncoderDecoderModel(LocalModel):
    """Its encoder reads the prompt and the text together, in both directions, so no part can be computed once."""

    def stem_logits(self, batch: Batch) -> Tensor:
        network: Any = self.network
        mask = batch.attended.long()
        encoded = network.get_encoder()(input_ids=batch.ids, attention_mask=mask)
        config = network.generation_config
        start_ids = [
            token for token in (config.decoder_start_token_id, config.forced_bos_token_id) if token is not None
        ]
        leaf_logits = []
        for stem in self.answers.leaf_stems:
            ids = batch.ids.new_tensor([*start_ids, *stem]).expand(len(mask), -1)
            output = network(encoder_outputs=encoded, attention_mask=mask, decoder_input_ids=ids, use_cache=False)
            # The last start token predicts the answer's first.
            leaf_logits.append(output.logits[:, len(start_ids) - 1 :])
        return self.gather_stems(leaf_logits)
