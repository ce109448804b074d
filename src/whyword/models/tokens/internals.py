"""Gradients, gates and attention of a model that reads token ids. A trial on first use says which of them work."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats, Ints, Masks
from whyword.errors import TextError, WhywordError, blame
from whyword.models.contract import Capability
from whyword.models.outputs import Target
from whyword.models.parsing import ParsedText, Row
from whyword.models.tokens.attention import AttentionGates
from whyword.models.tokens.embeddings import NO_TOKEN, Layout, blend_embeddings, editing_embeddings
from whyword.models.tokens.gradients import choose_baseline, rounding_forward, target_logit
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

# From a batch's outputs to one number per row.
Objective = Callable[[Tensor], Tensor]
# A context in which the network is changed, from a batch and a value for each of its tokens.
Intervention = Callable[[Batch, Tensor], AbstractContextManager[object]]


class TokenInternals:
    """The `Internals` of a `TokenModel`."""

    def __init__(self, model: TokenModel) -> None:
        self._model = model

    def has(self, capability: Capability) -> bool:
        if capability is Capability.GRADIENTS:
            return self._gradients_work
        if capability in (Capability.GATES, Capability.BATCHED_GATES):
            return self._gates_work
        if capability is Capability.ATTENTION:
            config = getattr(self._model.network, "config", None)
            return self._gates_work and not getattr(config, "is_encoder_decoder", False)
        return False

    def path(self, parsed: ParsedText, alphas: Floats, target: Target) -> tuple[Floats, Floats]:
        """The logit at points from the baseline (0) to the text (1), and each unit's part of its slope."""
        baseline_token = self._baseline_candidates[self.baseline]
        unit_shares = np.repeat(alphas[:, None], len(parsed.units), axis=1)
        token_shares = parsed.spread_to_tokens(unit_shares, 1)

        def blend(batch: Batch, shares: Tensor) -> AbstractContextManager[object]:
            return blend_embeddings(self._model.word_layers, batch.ids, shares, baseline_token)

        logits, slopes = self._run_intervention(parsed.row, token_shares, self._logit_objective(target), blend)
        return logits, parsed.sum_by_unit(slopes)

    def gates(
        self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        """The logit for each row of gates, and its slope along each unit's gate, or zeros without `with_slopes`."""
        logits, slopes = self.gates_by_token(
            parsed.row, parsed.spread_to_tokens(gates, 1), self._logit_objective(target), with_slopes
        )
        return logits, parsed.sum_by_unit(slopes)

    def gates_by_token(
        self, row: Row, gates: Floats, objective: Objective, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        """As `gates`, but by token, and for any objective."""
        if self._model.path == "fused" and not with_slopes and np.isin(gates, (0, 1)).all():
            # That path drops a hole, where a token behind a closed gate would be computed for nothing.
            objectives = [self._run_with_holes(row, row_gates == 0, objective) for row_gates in gates]
            return np.array(objectives), np.zeros_like(gates)

        def gate(_: Batch, token_gates: Tensor) -> AbstractContextManager[object]:
            return AttentionGates(token_gates).applied_to(self._model.network)

        with rounding_forward():
            return self._run_intervention(row, gates, objective, gate, with_slopes)

    def token_effects(self, texts: Sequence[Text], targets: Sequence[int]) -> list[list[tuple[Span, float]]]:
        """For each text, what each of its tokens adds to its target's logit, by the gates at one point."""
        model = self._model
        with model.lock, blame("The tokenizer"):
            tokenized = [model.tokenize(text) for text in texts]
        rows = [np.array([tokens.ids, tokens.types], np.int64) for tokens in tokenized]
        lengths = np.array([model.fixed_length or row.shape[1] for row in rows])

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
            return np.pad(slopes.numpy(), ((0, 0), (0, lengths.max())))[:, : lengths.max()]

        with rounding_forward():
            slopes = self._run_batches(lengths, run_batch, gradients=True)
        return [
            [(span, slope) for span, slope in zip(tokens.spans, row_slopes.tolist(), strict=False) if span]
            for tokens, row_slopes in zip(tokenized, slopes, strict=True)
        ]

    def saliency(self, parsed: ParsedText, target: Target) -> tuple[Floats, Floats]:
        """By unit, the norm of the gradient at the embeddings, and its product with them."""
        by_token = self._run_once(parsed.row, lambda batch: self._token_saliency(batch, target))
        norms, products = parsed.sum_by_unit(by_token)
        return norms, products

    def attention(self, parsed: ParsedText) -> Floats:
        """By unit, the last layer's weights from the positions that the head reads, averaged over heads."""
        by_token = self._run_once(parsed.row, self._token_attention)
        return np.asarray(parsed.sum_by_unit(by_token[None])[0])

    @cached_property
    def baseline(self) -> str | None:
        """The token that gradients start from, where that is neither the pad token nor zeros."""
        model = self._model
        candidates = self._baseline_candidates
        batch = model.batch([model.trial_row()])
        with model.lock, torch.no_grad():
            return choose_baseline(
                model.network, model.word_layers, batch.ids, lambda: model.plain_forward(batch), candidates
            )

    @cached_property
    def _baseline_candidates(self) -> dict[str | None, int | None]:
        """Token ids by name, the preferred first. The name None is the default: the pad token, or else zeros."""
        candidates: dict[str | None, int | None] = {None: self._model.special.get("pad")}
        # A user's tokenizer may not know a full stop.
        with suppress(WhywordError):
            full_stop = self._model.read(".", "tokens")
            ids = full_stop.row[0, full_stop.token_units == 0]
            candidates["."] = int(ids[0]) if len(ids) else 1
        for name, token in self._model.special.items():
            candidates[name] = token
        return candidates

    def _logit_objective(self, target: Target) -> Objective:
        return lambda network_output: target_logit(network_output, self._model.outputs, target)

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
        last_layer = recorder.last_layer
        assert last_layer is not None
        # The head reads the positions that its output depends on: the first, the last or, for a mean, all.
        (gradient,) = torch.autograd.grad(outputs.flatten()[0], last_layer.output)
        is_read = gradient[0].abs().sum(dim=(0, 2)) > 0
        mean_weights = last_layer.weights[0][:, is_read].mean(dim=(0, 1))
        # Virtual tokens may stand before the text's.
        return mean_weights[-batch.ids.shape[1] :]

    def _run_intervention(
        self, row: Row, token_values: Floats, objective: Objective, intervention: Intervention, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        """For each row of `token_values`, the objective under the intervention, and its slope along each value."""
        model = self._model

        def run_batch(indices: Ints) -> Floats:
            batch = model.batch([row] * len(indices))
            # The batch may be longer than the row. Those positions get 1, which changes nothing.
            values = torch.ones(batch.ids.shape)
            values[:, : token_values.shape[1]] = torch.from_numpy(token_values[indices])
            values.requires_grad_(with_slopes)
            with intervention(batch, values.to(model.device)):
                objectives = objective(model.logits(batch))
            slopes = torch.autograd.grad(objectives.sum(), values)[0] if with_slopes else torch.zeros_like(values)
            return np.column_stack([objectives.detach().numpy(), slopes.numpy()])

        results = self._run_copies(row, len(token_values), run_batch, with_slopes)
        return results[:, 0], results[:, 1:]

    def _run_with_holes(self, row: Row, is_hole: Masks, objective: Objective) -> float:
        ids, types = row
        row_with_holes = np.stack([np.where(is_hole, ~ids, ids), types])
        (value,) = self._run_once(row_with_holes, lambda batch: objective(self._model.forward(batch)), gradients=False)
        return float(value)

    def _run_once(self, row: Row, compute: Callable[[Batch], Tensor], gradients: bool = True) -> Floats:
        """Apply `compute` to a batch that holds only this row."""

        def run_batch(_: Ints) -> Floats:
            return compute(self._model.batch([row])).cpu().numpy()[None]

        return np.asarray(self._run_copies(row, 1, run_batch, gradients)[0])

    def _run_copies(self, row: Row, count: int, run_batch: Callable[[Ints], Floats], gradients: bool) -> Floats:
        """Call `run_batch` with the indices of `count` copies of the row, as many at a time as fit."""
        return self._run_batches(np.full(count, self._model.fixed_length or row.shape[1]), run_batch, gradients)

    def _run_batches(self, lengths: Ints, run_batch: Callable[[Ints], Floats], gradients: bool) -> Floats:
        with torch.inference_mode(False), torch.set_grad_enabled(gradients), blame("The model"):
            results = self._model.in_batches(lengths * _GRADIENT_COST, run_batch)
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
        row_with_holes = row.copy()
        row_with_holes[0, _TRIAL_HOLES] = ~row[0, _TRIAL_HOLES]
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
