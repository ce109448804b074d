"""Gradients, gates and attention of a model that reads token ids. A trial on first use says which of them work."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats, Ints
from whyword.errors import TextError, WhywordError, blame
from whyword.models.contract import Capability
from whyword.models.outputs import Margin, Outputs, Target
from whyword.models.parsing import ParsedText, Row
from whyword.models.tokens.borrowing import rounding_forward
from whyword.models.tokens.interventions import NO_TOKEN, AttentionGates, Layout, blend_embeddings, editing_embeddings
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.units import Span, Text

# Gradients keep every layer's activations, so their batches hold this many times fewer tokens.
_GRADIENT_COST = 2
# The one Gauss-Legendre point of the gates' path, where the slope stands for the whole integral.
_MIDDLE_GATE = 0.25
# The positions in the trial row whose gates the trial closes.
_TRIAL_HOLES = slice(2, 4)
# In the trial, the gates' error must be below this share of the outputs' size,
_MAX_ERROR_BY_OUTPUT = 1e-4
# and below this share of the effect of closing them. So gates fail where closing has no effect.
_MAX_ERROR_BY_EFFECT = 0.05
# A baseline that reaches the first normalization at less than this share of a word's size is as good as zero.
_MIN_BASELINE_SHARE = 0.1
# These keep the logit and the logarithm finite where a probability is exactly 0 or 1.
_LOGIT_EPSILON = 1e-15
_MIN_PROBABILITY = 1e-300

# From a batch's outputs to one number per row.
Objective = Callable[[Tensor], Tensor]
# A context in which the network is changed, from a batch and a value for each of its tokens.
Intervention = Callable[[Batch, Tensor], AbstractContextManager[Any]]


class TokenInternals:
    """The `Internals` of a `TokenModel`. That protocol describes the methods."""

    def __init__(self, model: TokenModel, shows_attention: bool = True) -> None:
        self._model = model
        self._shows_attention = shows_attention

    def has(self, capability: Capability) -> bool:
        if capability is Capability.GRADIENTS:
            return self._gradients_work
        if capability in (Capability.GATES, Capability.BATCHED_GATES):
            return self._gates_work
        if capability is Capability.ATTENTION:
            return self._shows_attention and self._gates_work
        return capability is Capability.TOKENS

    def path(self, parsed: ParsedText, alphas: Floats, target: Target) -> tuple[Floats, Floats]:
        baseline_token = self._baseline_candidates[self.baseline]

        def blend(batch: Batch, shares: Tensor) -> AbstractContextManager[Any]:
            return blend_embeddings(self._model.word_layers, batch.ids, shares, baseline_token)

        objective = partial(target_logit, outputs=self._model.outputs, target=target)
        return self._intervene(parsed, np.repeat(alphas[:, None], len(parsed.units), axis=1), objective, blend, True)

    def gates(
        self, parsed: ParsedText, gates: Floats, target: Target | Objective, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        """The logit, or another objective, for each row of gates, and its slope along each unit's gate."""
        model = self._model
        objective = target if callable(target) else partial(target_logit, outputs=model.outputs, target=target)
        if model.path == "fused" and not with_slopes and np.isin(gates, (0, 1)).all():
            # That path drops a hole, where a token behind a closed gate would be computed for nothing.
            rows = [_with_holes(parsed.row, is_closed) for is_closed in parsed.spread_to_tokens(gates, 1) == 0]
            objectives = [self._run_once(row, lambda batch: objective(model.forward(batch)), False) for row in rows]
            return np.concatenate(objectives), np.zeros(gates.shape)

        def gate(_: Batch, token_gates: Tensor) -> AbstractContextManager[Any]:
            return AttentionGates(token_gates).applied_to(model.network)

        with rounding_forward():
            return self._intervene(parsed, gates, objective, gate, with_slopes)

    def token_effects(self, texts: Sequence[Text], targets: Sequence[int]) -> list[list[tuple[Span, float]]]:
        model = self._model
        with model.lock, blame("The tokenizer"):
            tokenized = [model.tokenize(text) for text in texts]
        rows = [tokens.row for tokens in tokenized]
        longest = max(row.shape[1] for row in rows)

        def run_batch(indices: Ints) -> Floats:
            batch = model.batch([rows[index] for index in indices])
            gates = torch.ones(batch.ids.shape)
            for place, index in enumerate(indices):
                gates[place, [token for token, span in enumerate(tokenized[index].spans) if span]] = _MIDDLE_GATE
            gates.requires_grad_()
            with AttentionGates(gates.to(model.device)).applied_to(model.network):
                outputs = model.logits(batch)
            wanted = np.array(targets)[indices]
            logits = [target_logit(outputs[wanted == target], model.outputs, target) for target in set(wanted.tolist())]
            (slopes,) = torch.autograd.grad(torch.cat(logits).sum(), gates)
            return np.pad(slopes.numpy(), ((0, 0), (0, longest)))[:, :longest]

        with rounding_forward():
            slopes = self._run_batches(rows, run_batch, gradients=True)
        return [
            [(span, slope) for span, slope in zip(tokens.spans, row_slopes.tolist(), strict=False) if span]
            for tokens, row_slopes in zip(tokenized, slopes, strict=True)
        ]

    def saliency(self, parsed: ParsedText, target: Target) -> tuple[Floats, Floats]:
        by_token = self._run_once(parsed.row, lambda batch: self._token_saliency(batch, target))
        norms, products = parsed.sum_by_unit(by_token)
        return norms, products

    def attention(self, parsed: ParsedText) -> Floats:
        by_token = self._run_once(parsed.row, self._token_attention)
        return np.asarray(parsed.sum_by_unit(by_token[None])[0])

    @cached_property
    def baseline(self) -> str | None:
        """The name of the first candidate token that does not reach a normalization layer as zeros.

        Such a layer scales any input up to full size. From zeros, the whole change would happen in the path's first
        instant.
        """
        model = self._model
        batch = model.batch([model.trial_row()])
        norms = [layer for layer in model.network.modules() if type(layer).__name__.endswith(("LayerNorm", "RMSNorm"))]

        def size_at_first_norm(text_share: float, token: int | None) -> float:
            received: list[Tensor] = []
            shares = torch.full(batch.ids.shape, text_share, device=model.device)
            with blend_embeddings(model.word_layers, batch.ids, shares, token), ExitStack() as hooks:
                for layer in norms:
                    hooks.enter_context(layer.register_forward_pre_hook(lambda _, inputs: received.extend(inputs[:1])))
                model.plain_forward(batch)
            # Without normalization, every candidate is as good as the text.
            return float(received[0].norm(dim=-1).median()) if received else 1.0

        with model.lock, torch.no_grad():
            least_size = _MIN_BASELINE_SHARE * size_at_first_norm(1.0, None)
            candidates = self._baseline_candidates.items()
            return next((name for name, token in candidates if size_at_first_norm(0.0, token) >= least_size), None)

    @cached_property
    def _baseline_candidates(self) -> dict[str | None, int | None]:
        """Token ids by name, the preferred first. The name None is the default: the pad token, or else zeros."""
        candidates: dict[str | None, int | None] = {None: self._model.special.get("pad")}
        # A user's tokenizer may not know a full stop.
        with suppress(WhywordError):
            full_stop = self._model.read(".", "tokens")
            ids = full_stop.row[0, full_stop.token_units == 0]
            candidates["."] = int(ids[0]) if len(ids) else 1
        candidates.update(self._model.special.items())
        return candidates

    def _token_saliency(self, batch: Batch, target: Target) -> Tensor:
        """Gradient norms over gradient × input, with shape (2, tokens), for a batch of one row."""
        model = self._model
        token_count = batch.ids.shape[1]
        positions = torch.arange(token_count, device=model.device)[None]
        # One entry for each call of an embedding layer. An encoder and a decoder may each embed a token.
        embeddings: list[Tensor] = []
        embedded_positions: list[Tensor] = []

        def capture(layer: nn.Module, embedded: Tensor, layout: Layout) -> Tensor:
            leaf = embedded.detach().requires_grad_()
            embeddings.append(leaf)
            embedded_positions.append(layout(positions, NO_TOKEN).flatten())
            return leaf.clone()

        with editing_embeddings(model.word_layers, batch.ids, capture):
            logit = target_logit(model.logits(batch), model.outputs, target)
        gradients = torch.autograd.grad(logit, embeddings)

        # The modulo sends NO_TOKEN to a spare slot after the last token.
        slot_count = token_count + 1
        totals = gradients[0].new_zeros(2, slot_count, gradients[0].shape[-1])
        for gradient, embedded, token_positions in zip(gradients, embeddings, embedded_positions, strict=True):
            terms = torch.stack([gradient, gradient * embedded.detach()]).flatten(1, -2)
            totals.index_add_(1, token_positions % slot_count, terms)
        norms = totals[0].norm(dim=-1)
        products = totals[1].sum(dim=-1)
        return torch.stack([norms, products])

    def _token_attention(self, batch: Batch) -> Tensor:
        """The last layer's attention toward each token, for a batch of one row."""
        open_gates = batch.present.float().requires_grad_()
        with AttentionGates(open_gates, record=True).applied_to(self._model.network) as recorder:
            outputs = self._model.plain_forward(batch)
        assert recorder.last_layer is not None
        weights, passed_on = recorder.last_layer
        # The head reads the positions that its output depends on: the first, the last or, for a mean, all.
        (gradient,) = torch.autograd.grad(outputs.flatten()[0], passed_on)
        is_read = gradient[0].abs().sum(dim=(0, 2)) > 0
        mean_weights = weights[0][:, is_read].mean(dim=(0, 1))
        # Virtual tokens may stand before the text's.
        return mean_weights[-batch.ids.shape[1] :]

    def _intervene(
        self, parsed: ParsedText, unit_values: Floats, objective: Objective, intervention: Intervention, gradients: bool
    ) -> tuple[Floats, Floats]:
        """For each row of `unit_values`, the objective under the intervention, and its slope along each value."""
        model = self._model
        token_values = parsed.spread_to_tokens(unit_values, 1)

        def run_batch(indices: Ints) -> Floats:
            batch = model.batch([parsed.row] * len(indices))
            # The batch may be longer than the row. Those positions get 1, which changes nothing.
            values = torch.ones(batch.ids.shape)
            values[:, : token_values.shape[1]] = torch.from_numpy(token_values[indices])
            values.requires_grad_(gradients)
            with intervention(batch, values.to(model.device)):
                objectives = objective(model.logits(batch))
            slopes = torch.autograd.grad(objectives.sum(), values)[0] if gradients else torch.zeros_like(values)
            return np.column_stack([objectives.detach().numpy(), slopes.numpy()])

        results = self._run_batches([parsed.row] * len(token_values), run_batch, gradients)
        return results[:, 0], parsed.sum_by_unit(results[:, 1:])

    def _run_once(self, row: Row, compute: Callable[[Batch], Tensor], gradients: bool = True) -> Floats:
        """Apply `compute` to a batch that holds only this row."""
        results = self._run_batches([row], lambda _: compute(self._model.batch([row])).cpu().numpy()[None], gradients)
        return np.asarray(results[0])

    def _run_batches(self, rows: Sequence[Row], run_batch: Callable[[Ints], Floats], gradients: bool) -> Floats:
        with torch.inference_mode(False), torch.set_grad_enabled(gradients), blame("The model"):
            results = self._model.in_batches(rows, run_batch, _GRADIENT_COST)
        if not np.isfinite(results).all():
            raise TextError("The model's gradients hold NaN or infinity; expected finite numbers.")
        return results.astype(np.float64)

    @cached_property
    def _gradients_work(self) -> bool:
        """Whether a gradient can be computed at one point of the trial row's path."""
        # Quantised layers pass no gradient, though the paths around them do.
        if any("quantized" in type(layer).__module__ for layer in self._model.network.modules()):
            return False
        row = self._model.trial_row()
        one_unit = ParsedText("", [()], row=row, token_units=np.zeros_like(row[0]))
        try:
            self.path(one_unit, np.array([0.5]), target=0)
        except WhywordError:
            return False
        return True

    @cached_property
    def _gates_work(self) -> bool:
        """Whether open gates equal the plain model, and closed ones equal the network's attention mask."""
        if self._model.changes_itself:
            # The short trial text would not show how it attends to a long one.
            return False
        row = self._model.trial_row()
        row_with_holes = _with_holes(row, _TRIAL_HOLES)
        try:
            gates_open, plain = self._run_once(row, self._run_gated_and_masked, gradients=False)
            gates_closed, masked = self._run_once(row_with_holes, self._run_gated_and_masked, gradients=False)
            error = max(abs(gates_open - plain).max(), abs(gates_closed - masked).max())
            output_size = max(abs(plain).max(), 1)
            effect = abs(masked - plain).max()
            tolerance = min(_MAX_ERROR_BY_OUTPUT * output_size, _MAX_ERROR_BY_EFFECT * effect)
            return bool(error < tolerance) and self._gradients_work
        except WhywordError:
            return False

    def _run_gated_and_masked(self, batch: Batch) -> Tensor:
        """The outputs with the holes hidden by gates, over those with the holes hidden by the attention mask."""
        model = self._model
        without_holes = batch._replace(holes=torch.zeros_like(batch.holes))
        with AttentionGates(batch.attended.float()).applied_to(model.network):
            gated = model.plain_forward(without_holes)
        return torch.stack([gated.flatten(), model.attention_off(batch).flatten()])


def _with_holes(row: Row, positions: Any) -> Row:
    with_holes = row.copy()
    with_holes[0, positions] = ~row[0, positions]
    return with_holes


def target_logit(network_output: Tensor, outputs: Outputs, target: Target) -> Tensor:
    """Compute `Outputs.logit` with gradients. It runs on the CPU, since Apple's GPUs have no float64."""
    raw = network_output.cpu().double().reshape(len(network_output), -1)
    column_count = raw.shape[1]
    if outputs.kind == "multilabel" or (outputs.kind == "probabilities" and column_count == 1):
        logits = raw.logit(eps=_LOGIT_EPSILON)
    elif outputs.kind == "probabilities":
        logits = raw.clamp(min=_MIN_PROBABILITY).log()
    else:
        logits = raw

    if isinstance(target, Margin):
        if column_count > 1:
            return logits[:, target.target] - logits[:, target.versus]
        target = target.target
    if not outputs.classes_compete:
        return logits[:, target]
    if column_count == 1:
        # One sigmoid column stands for class 1, against class 0.
        return logits[:, 0] if target else -logits[:, 0]
    rival_columns = [column for column in range(column_count) if column != target]
    return logits[:, target] - logits[:, rival_columns].logsumexp(dim=1)
