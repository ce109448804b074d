"""A prompted language model in this process: from its logits to each class's log-probability."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.adapters.transformer import length_limit
from whyword.models.contract import LoadOptions, digest
from whyword.models.parsing import ParsedText, Row, Tokens
from whyword.models.prompts.prompted import Prompted, classes_sharing_an_answer, describe_coverage, fit_to_prompt
from whyword.models.prompts.template import PromptTemplate
from whyword.models.tokens.borrowing import borrow
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.units import Splitter, Text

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
        # For each answer, the longer ones that begin with it, with no answer in between.
        self._extensions: dict[Answer, list[Answer]] = {answer: [] for answer in all_answers}
        for answer in all_answers:
            if shorter := [answer[:length] for length in range(len(answer)) if answer[:length] in self._extensions]:
                self._extensions[shorter[-1]].append(answer)

        self.stems = sorted({answer[:length] for answer in all_answers for length in range(len(answer))})
        continued_stems = {stem[:-1] for stem in self.stems if stem}
        self.leaf_stems = [stem for stem in self.stems if stem not in continued_stems]
        self.max_stem_length = max(map(len, self.stems))
        self._stem_index = {stem: index for index, stem in enumerate(self.stems)}

    def gather_stems(self, leaf_logits: Sequence[Tensor]) -> Tensor:
        """From the logits at every position of each leaf stem to shape (rows, stems, vocabulary)."""
        by_leaf = zip(self.leaf_stems, leaf_logits, strict=True)
        by_stem = {leaf[:length]: logits[:, length] for leaf, logits in by_leaf for length in range(len(leaf) + 1)}
        return torch.stack([by_stem[stem] for stem in self.stems], dim=1)

    def class_log_probs(self, logits: Tensor) -> Tensor:
        """From shape (rows, stems, vocabulary) to (rows, classes). Their exponentials sum to the coverage."""
        normalizers = logits.float().logsumexp(dim=-1)

        def log_prob_from(answer: Answer, start: int) -> Tensor:
            """The log-probability of the answer's tokens from `start` on, given those before it."""
            stems = [self._stem_index[answer[:length]] for length in range(start, len(answer))]
            return (logits[:, stems, list(answer[start:])] - normalizers[:, stems]).sum(dim=1)

        def log_prob_of(answer: Answer) -> Tensor:
            if not self._extensions[answer]:
                return log_prob_from(answer, 0)
            # "spam" does not count the times that the model goes on to "spam report".
            continuations = [log_prob_from(longer, len(answer)) for longer in self._extensions[answer]]
            log_prob_going_on = torch.stack(continuations).logsumexp(dim=0).clamp(max=_MAX_LOG_PROB)
            return log_prob_from(answer, 0) + torch.log(-torch.expm1(log_prob_going_on))

        by_class = [torch.stack(list(map(log_prob_of, answers))).logsumexp(dim=0) for answers in self._answers_by_class]
        return torch.stack(by_class, dim=1)


class LocalModel(TokenModel):
    """A prompted model in this process. Its raw outputs are the log-probabilities of the classes' answers."""

    prompted = True
    cpu_batch_tokens = 2**11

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

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        return describe_coverage(raw[:whole], lambda index: self._likeliest_first_tokens(rows[index]))

    def _likeliest_first_tokens(self, row: Row) -> list[tuple[str, float]]:
        with torch.no_grad(), self.running():
            # The first stem is the empty one.
            log_probs, ids = self.stem_logits(self.batch([row]))[0, 0].log_softmax(dim=-1).topk(3)
        return list(zip(map(self.template.tokenizer.decode, ids.tolist()), log_probs.tolist(), strict=True))

    def fingerprint(self) -> str:
        return digest(super().fingerprint(), *self.template.pieces, self._answer_ids, self.max_length)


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
        return self.answers.gather_stems(leaf_logits)
