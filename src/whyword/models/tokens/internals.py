"""Gradients, gates and attention of a model that reads token ids. A trial on first use says which of them work."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats, Ints
from whyword.errors import TextError, WhywordError, blame
from whyword.models.contract import Capability
from whyword.models.parsing import ParsedText, Row
from whyword.models.tokens.attention import Gating
from whyword.models.tokens.embeddings import Layout, blending, editing
from whyword.models.tokens.gradients import readable_baseline, target_logit
from whyword.models.tokens.model import Batch, TokenModel

# Gradients keep every layer's activations, so their batches hold this many times fewer tokens.
_GRADIENT_COST = 2

# From a batch's outputs to one number per row.
Objective = Callable[[Tensor], Tensor]
# What to do to the network, given a batch and a value for each of its tokens.
Acting = Callable[[Batch, Tensor], AbstractContextManager[object]]


class TokenInternals:
    def __init__(self, model: TokenModel) -> None:
        self._model = model

    def has(self, capability: Capability) -> bool:
        if capability is Capability.ATTENTION:
            return self._gated and not getattr(
                getattr(self._model.network, "config", None), "is_encoder_decoder", False
            )
        return self._gated if capability is Capability.GATES else capability is Capability.GRADIENTS and self._sloped

    def path(self, reading: ParsedText, alphas: Floats, target: int) -> tuple[Floats, Floats]:
        model, start = self._model, self._baselines[self.baseline]
        shares = reading.by_token(np.repeat(alphas[:, None], len(reading.units), axis=1), 1)
        logits, slopes = self._slopes(
            reading.row,
            shares,
            self._logit(target),
            lambda batch, own: blending(model.word_layers, batch.ids, own, start),
        )
        return logits, reading.by_unit(slopes)

    def gates(self, reading: ParsedText, gates: Floats, target: int, sloped: bool = True) -> tuple[Floats, Floats]:
        logits, slopes = self.gated(reading.row, reading.by_token(gates, 1), self._logit(target), sloped)
        return logits, reading.by_unit(slopes)

    def gated(self, row: Row, gates: Floats, objective: Objective, sloped: bool = True) -> tuple[Floats, Floats]:
        """As `gates`, but by token, and for any objective."""
        return self._slopes(row, gates, objective, lambda _, own: Gating(own).over(self._model.network), sloped)

    def saliency(self, reading: ParsedText, target: int) -> tuple[Floats, Floats]:
        model = self._model
        seen: list[tuple[Tensor, Tensor]] = []

        def work(_: Ints) -> Floats:
            batch = model.batch([reading.row])
            places = torch.arange(batch.ids.shape[1], device=model.device)[None]

            def watch(layer: nn.Module, embedded: Tensor, laid_out: Layout) -> Tensor:
                seen.append((embedded.detach().requires_grad_(), laid_out(places, -1).flatten()))
                return seen[-1][0].clone()

            with editing(model.word_layers, batch.ids, watch):
                logit = self._logit(target)(model.logits(batch))
            gradients = torch.autograd.grad(logit, [embedded for embedded, _ in seen])
            # A token may be embedded twice, by an encoder and a decoder. The last row takes what is no token.
            totals = gradients[0].new_zeros(2, places.numel() + 1, gradients[0].shape[-1])
            for gradient, (embedded, where) in zip(gradients, seen, strict=True):
                both = torch.stack([gradient, gradient * embedded.detach()]).flatten(1, -2)
                totals.index_add_(1, where % totals.shape[1], both)
            return torch.cat([totals[0].norm(dim=-1), totals[1].sum(dim=-1)]).cpu().numpy()[None]

        norms, products = reading.by_unit(self._run(reading.row, 1, work).reshape(2, -1))
        return norms, products

    def attention(self, reading: ParsedText) -> Floats:
        def work(_: Ints) -> Floats:
            batch = self._model.batch([reading.row])
            with Gating(batch.present.float().requires_grad_(), watch=True).over(self._model.network) as gating:
                outputs = self._model.plain(batch)
            assert gating.latest
            weights, passed_on = gating.latest
            # The head reads the positions that its output depends on: the first, the last or, for a mean, all.
            (gradient,) = torch.autograd.grad(outputs.flatten()[0], passed_on)
            read = gradient[0].abs().sum(dim=(0, 2)) > 0
            return weights[0][:, read].mean(dim=(0, 1))[-batch.ids.shape[1] :].cpu().numpy()[None]

        return np.asarray(reading.by_unit(self._run(reading.row, 1, work))[0])

    def _logit(self, target: int) -> Objective:
        return lambda returned: target_logit(returned, self._model.outputs, target)

    def _slopes(
        self, row: Row, values: Floats, objective: Objective, acting: Acting, sloped: bool = True
    ) -> tuple[Floats, Floats]:
        model = self._model

        def work(indices: Ints) -> Floats:
            batch = model.batch([row] * len(indices))
            own = torch.ones(batch.ids.shape)
            own[:, : values.shape[1]] = torch.from_numpy(values[indices])
            with acting(batch, own.requires_grad_(sloped).to(model.device)):
                found = objective(model.logits(batch))
            slopes = torch.autograd.grad(found.sum(), own)[0] if sloped else 0 * own
            return np.column_stack([found.detach().numpy(), slopes.numpy()])

        found = self._run(row, len(values), work, sloped)
        return found[:, 0], found[:, 1:]

    def _run(self, row: Row, count: int, work: Callable[[Ints], Floats], sloped: bool = True) -> Floats:
        lengths = np.full(count, (self._model.fixed_length or row.shape[1]) * _GRADIENT_COST)
        with torch.inference_mode(False), torch.set_grad_enabled(sloped), blame("The model"):
            found = self._model.in_batches(lengths, work)
        if not np.isfinite(found).all():
            raise TextError("The model's gradients hold NaN or infinity; expected finite numbers.")
        return found.astype(np.float64)

    @cached_property
    def baseline(self) -> str | None:
        model, choices = self._model, self._baselines
        batch = model.batch([model.trial_row()])
        with model.turn, torch.no_grad():
            return readable_baseline(model.network, model.word_layers, batch.ids, lambda: model.plain(batch), choices)

    @cached_property
    def _baselines(self) -> dict[str | None, int | None]:
        choices: dict[str | None, int | None] = {None: self._model.special.get("pad")}
        # A user's tokenizer may not know a full stop.
        with suppress(WhywordError):
            stop = self._model.read(".", "tokens")
            choices["."] = next(map(int, stop.row[0, stop.owners == 0]), 1)
        return {**choices, **self._model.special}  # type: ignore[dict-item]

    @cached_property
    def _sloped(self) -> bool:
        # Quantised layers pass no gradient, though the paths around them do.
        if any("quantized" in type(layer).__module__ for layer in self._model.network.modules()):
            return False
        row = self._model.trial_row()
        with suppress(WhywordError):
            self.path(ParsedText("", [()], row=row, owners=0 * row[0]), np.array([0.5]), 0)
            return True
        return False

    @cached_property
    def _gated(self) -> bool:
        """Whether open gates equal the plain model, and closed ones equal attention off."""
        model = self._model
        if model.changes_itself:
            # The short trial text would not show how it attends to a long one.
            return False
        row = model.trial_row()
        holed = np.stack([np.where(np.isin(np.arange(row.shape[1]), (2, 3)), ~row[0], row[0]), row[1]])

        def both_ways(tried: Row, _: Ints) -> Floats:
            batch = model.batch([tried])
            with Gating(batch.attended.float()).over(model.network):
                gated = model.plain(batch._replace(holes=batch.holes & False))
            return torch.stack([gated.flatten(), model.attention_off(batch).flatten()]).cpu().numpy()[None]

        with suppress(WhywordError):
            (opened, plain), (closed, off) = (
                self._run(row, 1, partial(both_ways, own), False)[0] for own in (row, holed)
            )
            # The error must be small beside the outputs, and beside the effect of closing, which must not be nothing.
            error = max(abs(opened - plain).max(), abs(closed - off).max())
            return bool(error < min(1e-4 * max(abs(plain).max(), 1), 0.05 * abs(off - plain).max())) and self._sloped
        return False
