"""A trial of int8 on the difference from the whole text. It is no part of whyword: see docs/performance.md.

Each product keeps its float32 input and output for the whole text. For a variant, only the input's difference from
that is quantised, per token, against 7-bit weights (AVX2 saturates at 8), and the kept output is added.
"""

import time

import harness
import numpy as np
import torch
from scipy.stats import spearmanr

import whyword
from whyword.models.fast.products import FrozenLinear

PRODUCTS = ("_project", "_out", "_expand", "_shrink")


class OnTheDifference:
    def __init__(self, product, state):
        weight, bias = product._original
        self.exact, self.gelu, self.state = FrozenLinear(weight, bias, torch.float32), product._gelu, state
        self.scales = weight.abs().amax(dim=1) / 63
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().to(torch.int8), None)

    def __call__(self, x):
        places = self.state["places"]
        if places is None:
            self.kept = x, self.exact(x)
            found = self.kept[1]
        else:
            places = torch.nn.functional.pad(places, (0, len(x) - len(places)))
            change = x - self.kept[0][places]
            size = change.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12) / 127
            small = change.div_(size).add_(128.5).to(torch.uint8)
            arguments = (1.0, 128, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], "")
            found = self.kept[1][places].addcmul_(torch.ops.onednn.qlinear_pointwise(small, *arguments), size)
        return torch.nn.functional.gelu(found) if self.gelu else found


def int8(args):
    """Omission of each token on 20 sentences, against float32."""
    exact, rounded = (whyword.load(args.model, precision="float32") for _ in range(2))
    state = {}
    for layer in rounded.forward._layers[:-1]:
        for name in PRODUCTS:
            setattr(layer, name, OnTheDifference(getattr(layer, name), state))
    seconds, ranks = np.zeros(2), []
    for row in exact.encode(harness.sentences(args)[:21]):
        places = [np.delete(np.arange(row.shape[1]), gone) for gone in range(1, row.shape[1] - 1)]
        taken, scores = [], []
        for model in (exact, rounded):
            started = time.perf_counter()
            state["places"] = None
            with torch.no_grad():
                whole = model.forward(model.batch([row]))
                state["places"] = torch.from_numpy(np.concatenate(places))
                without = model.forward(model.batch([row[:, kept] for kept in places]))
            taken.append(time.perf_counter() - started)
            scores.append((whole - without).diff().flatten())
        # The first sentence warms both up.
        seconds += np.array(taken) * bool(ranks)
        ranks.append(spearmanr(*scores)[0])
    print(
        f"{seconds[0] / seconds[1]:.2f} times as fast; rank correlation {np.mean(ranks):.3f}, at worst {min(ranks):.3f}"
    )


if __name__ == "__main__":
    harness.run(int8)
