"""A prompted language model in this process: its prompt as tokens, and each class's log-probability from its logits.

The prompt is never cut, and the text never becomes a control token.
"""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

import regex
import torch
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.adapters.transformer import length_limit
from whyword.models.contract import LoadOptions, digest
from whyword.models.parsing import ParsedText, Row, Tokens
from whyword.models.prompts.prompted import (
    PAIR_PLACEHOLDER,
    TEXT_PLACEHOLDER,
    Prompted,
    classes_sharing_an_answer,
    describe_coverage,
    fit_to_prompt,
    split_prompt,
    texts_for,
)
from whyword.models.tokens.borrowing import borrow
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.units import Span, Splitter, Text, replace_surrogates

# The day that a chat template is told, so that scores do not change overnight. Llama 3's templates default to it.
_TEMPLATE_DATE = date(2024, 7, 26)
_CALL_FOR_DATE = regex.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
# The token ids of an answer, or of its beginning.
Answer = tuple[int, ...]

# Keeps log(1 - p) finite where the model is sure to go on to a longer answer.
_MAX_LOG_PROB = -1e-7


class _Token(NamedTuple):
    """A token's id, and the characters of the filled prompt that it stands for."""

    id: int
    start: int
    end: int

    def overlaps(self, span: Span) -> bool:
        return self.start < span.end and span.start < self.end


class PromptTemplate:
    """The prompt as the model reads it, chat template included: the `pieces` around its one or two texts."""

    def __init__(self, tokenizer: Any, prompt: str, chat: bool | None) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(f"The tokenizer {type(tokenizer).__name__} is a slow one. Pass a fast tokenizer.")
        if chat and not tokenizer.chat_template:
            raise WhywordError("This model has no chat template. Leave chat (--chat) out.")
        self.tokenizer = copy.deepcopy(tokenizer)
        self._uses_chat = bool(tokenizer.chat_template) if chat is None else chat
        self.pieces = split_prompt(self._apply_chat_template(prompt))
        # Some chat templates strip a message, and so a text that stands at its edge.
        last_placeholder = PAIR_PLACEHOLDER if PAIR_PLACEHOLDER in prompt else TEXT_PLACEHOLDER
        spaced = prompt.replace(TEXT_PLACEHOLDER, f" {TEXT_PLACEHOLDER}")
        spaced = self._apply_chat_template(spaced.replace(last_placeholder, f"{last_placeholder} "))
        self._strips_left = f" {TEXT_PLACEHOLDER}" not in spaced
        self._strips_right = f"{last_placeholder} " not in spaced
        self._control_tokens = {
            token_id: token.content
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special or regex.fullmatch(r"<.+>", token.content)
        }

    def tokenize(self, text: Text, max_length: int) -> Tokens:
        """The filled prompt, with the text cut so that the whole takes at most `max_length` tokens.

        Of a pair, the longer text is cut first. Spans are positions in the text. The prompt's tokens have none.
        """
        whole = texts_for(self.pieces, text)
        visible = list(whole)
        tokens = self._tokenize_uncut(visible)
        while len(tokens.ids) > max_length:
            if not any(visible):
                raise WhywordError(f"The prompt takes {len(tokens.ids):,} tokens, and this model reads {max_length:,}.")
            visible = _shorten(visible, tokens, excess=len(tokens.ids) - max_length)
            tokens = self._tokenize_uncut(visible)
        rests = [Span(len(part), len(whole[segment]), segment) for segment, part in enumerate(visible)]
        return replace(tokens, unseen=[rest for rest in rests if rest.start < rest.end])

    def tokenize_answer(self, answer: str, continues_prompt: bool) -> tuple[int, ...]:
        """Its token ids, where possible as they are after the prompt. Alone, some tokenizers put a space before it."""
        if continues_prompt:
            prompt = "text".join(self.pieces)
            prompt_ids = [token.id for token in self._encode(prompt)]
            joined_ids = [token.id for token in self._encode(prompt + answer)]
            if joined_ids[: len(prompt_ids)] == prompt_ids:
                return tuple(joined_ids[len(prompt_ids) :])
        return tuple(token.id for token in self._encode(answer))

    def _apply_chat_template(self, prompt: str) -> str:
        if not self._uses_chat:
            return prompt
        # transformers passes a template only plain data, so its clock cannot be replaced, but its calls can.
        template = self.tokenizer.get_chat_template()
        dated = _CALL_FOR_DATE.sub(lambda call: call[1] + _TEMPLATE_DATE.strftime(call[2]) + call[1], template)
        rendered: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            chat_template=dated,
            tokenize=False,
            add_generation_prompt=True,
            # A model that can think first would not begin with its answer.
            enable_thinking=False,
        )
        if rendered.count(TEXT_PLACEHOLDER) != 1:
            raise WhywordError("This model's chat template does not keep the prompt. Pass chat=False (--no-chat).")
        # Some templates open the reasoning whatever they are told, and the answer would be its first word.
        return rendered + "\n</think>\n\n" if rendered.rstrip().endswith("<think>") else rendered

    def _tokenize_uncut(self, texts: Sequence[str]) -> Tokens:
        stripped = [replace_surrogates(text) for text in texts]
        if self._strips_left:
            stripped[0] = stripped[0].lstrip()
        stripped_count = len(texts[0]) - len(stripped[0])
        if self._strips_right:
            stripped[-1] = stripped[-1].rstrip()
        filled = self.pieces[0]
        text_spans = []
        for segment, (text, piece) in enumerate(zip(stripped, self.pieces[1:], strict=True)):
            text_spans.append(Span(len(filled), len(filled) + len(text), segment))
            filled += text + piece

        # As one string, since a token may reach across a text's edge.
        tokens = self._encode(filled, add_special_tokens=not self._uses_chat)
        for text_span in text_spans:
            if any(self._is_control(token, filled) and token.overlaps(text_span) for token in tokens):
                tokens = self._escape_control_tokens(tokens, filled, text_span)

        def span_in_text(token: _Token) -> Span | None:
            for start, end, segment in text_spans:
                if max(token.start, start) < min(token.end, end):
                    origin = start if segment else start - stripped_count
                    return Span(max(token.start, start) - origin, min(token.end, end) - origin, segment)
            return None

        return Tokens([token.id for token in tokens], [0] * len(tokens), list(map(span_in_text, tokens)))

    def _encode(self, string: str, offset: int = 0, **options: bool) -> list[_Token]:
        """Tokenize a string that stands at `offset` in the filled prompt."""
        options = {"add_special_tokens": False, "split_special_tokens": False, "verbose": False} | options
        (encoding,) = self.tokenizer(string, **options).encodings
        tokens = zip(encoding.ids, encoding.offsets, strict=True)
        return [_Token(token_id, start + offset, end + offset) for token_id, (start, end) in tokens]

    def _is_control(self, token: _Token, filled: str) -> bool:
        content = self._control_tokens.get(token.id)
        # The unknown token stands for other characters too, and then controls nothing.
        return content is not None and filled[token.start : token.end].strip() in ("", content)

    def _escape_control_tokens(self, tokens: list[_Token], filled: str, text_span: Span) -> list[_Token]:
        """Tokenize again, as plain text, what lies between the prompt's control tokens on either side of the text."""
        text_indices = [index for index, token in enumerate(tokens) if token.overlaps(text_span)]
        control_indices = [index for index, token in enumerate(tokens) if self._is_control(token, filled)]
        first = max((index + 1 for index in control_indices if index < text_indices[0]), default=0)
        stop = min((index for index in control_indices if index > text_indices[-1]), default=len(tokens))
        start = tokens[first - 1].end if first > 0 else 0
        end = tokens[stop - 1].end

        escaped = []
        for token in self._encode(filled[start:end], start, split_special_tokens=True):
            if self._is_control(token, filled):
                # Some vocabularies hold a control token as a word too. Then only its characters are safe.
                for position in range(token.start, token.end):
                    escaped += self._encode(filled[position], position)
            else:
                escaped.append(token)
        return tokens[:first] + escaped + tokens[stop:]


def _shorten(texts: Sequence[str], tokens: Tokens, excess: int) -> list[str]:
    """Drop up to `excess` tokens from the end of the longest text. What is needed past the other's length is shared."""
    starts = [[span.start for span in tokens.spans if span and span.segment == index] for index in range(len(texts))]
    longest = max(range(len(texts)), key=lambda index: (len(starts[index]), len(texts[index])))
    fair_share = (sum(map(len, starts)) - excess) // len(texts)
    first_dropped = max(len(starts[longest]) - excess, fair_share, 0)
    # At least one character goes each time, so that cutting ends.
    cut = min([*starts[longest][first_dropped:], len(texts[longest]) - 1])
    return [text[:cut].rstrip() if index == longest else text for index, text in enumerate(texts)]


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
