"""Hand-written modules, as tutorials write them."""

import numpy as np
import pytest
import torch
from torch import nn

import whyword

TEXT = "the soup was cold but bread warm"
IDS = {word: index for index, word in enumerate(TEXT.split(), start=1)}


def to_ids(text):
    return [IDS[word] for word in text.split()]


class Parts(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.pos_embedding = nn.Embedding(64, 4)
        self.embedding = nn.Embedding(9, 4, padding_idx=0)
        self.lstm, self.convolution, self.head = nn.LSTM(4, 4), nn.Conv1d(4, 4, 5), nn.Linear(4, 2)
        self.attention = nn.MultiheadAttention(4, 1, batch_first=True)

    def pooled(self, ids):
        return self.head((self.embedding(ids) * self.pos_embedding(torch.arange(ids.shape[1]))).mean(1))

    def recurrent(self, embedded, state=None):
        return self.head(self.lstm(embedded, state)[1][0][-1])

    def attending(self, ids, hidden):
        embedded = self.embedding(ids)
        return self.head(self.attention(embedded, embedded, embedded, key_padding_mask=hidden)[0].mean(1))


def packed(self, text, text_lengths):
    return self.recurrent(nn.utils.rnn.pack_padded_sequence(self.embedding(text), text_lengths))


def ones(ids):
    return torch.ones_like(ids)


# Each forward, and how its author calls it with ids of shape (1, length).
STYLES = {
    "masks": (lambda self, x, masks: self.head((self.embedding(x) * masks[..., None]).sum(1)), lambda x: (x, ones(x))),
    "types": (lambda self, input_ids, attention_mask, token_type_ids: self.pooled(input_ids), lambda x: (x, 0, 0)),
    "hiding mask": (lambda self, x, mask: self.attending(x, mask), lambda x: (x, x < 0)),
    "padding mask": (lambda self, x, padding_mask: self.attending(x, padding_mask), lambda x: (x, x < 0)),
    "length first": (lambda self, x: self.recurrent(self.embedding(x)), lambda x: (x.T,)),
    "packed": (packed, lambda x: (x.T, [x.shape[1]])),
    "transposing": (lambda self, x: self.recurrent(self.embedding(x.t())), lambda x: (x,)),
    "state": (lambda self, x, hidden: (self.recurrent(self.embedding(x.t()), hidden), hidden), lambda x: (x, None)),
    "flat": (lambda self, x: self.recurrent(self.embedding(x).view(len(x), 1, 4)), lambda x: (x[0],)),
    "squeezing": (lambda self, x: self.pooled(x).squeeze(), lambda x: (x,)),
    "mixing rows": (lambda self, x: self.head(self.lstm(self.embedding(x))[0].mean(1)), lambda x: (x,)),
    "tuple": (lambda self, x: (torch.tensor(0.5), self.pooled(x)), lambda x: (x,)),
    "dict": (lambda self, x: {"hidden": x, "logits": self.pooled(x)}, lambda x: (x,)),
    "wide kernel": (lambda self, x: self.head(self.convolution(self.embedding(x).mT).amax(2)), lambda x: (x,)),
}


def logits_of(returned):
    if isinstance(returned, dict):
        return returned["logits"]
    if isinstance(returned, tuple):
        return next(tensor for tensor in returned if tensor.ndim)
    return returned


@pytest.mark.parametrize("style", STYLES)
def test_a_module_is_explained_as_its_author_calls_it(style):
    forward, arguments = STYLES[style]
    module = type("Net", (Parts,), {"forward": forward})().eval()
    words = TEXT.split()
    texts = [TEXT, *(" ".join(words[:index] + words[index + 1 :]) for index in range(len(words)))]
    returned = [module(*arguments(torch.tensor([to_ids(text)]))) for text in texts]
    whole, *without = (logits_of(output).flatten().softmax(0)[1].item() for output in returned)
    model = whyword.load((module, to_ids))
    explanations = {name: whyword.explain(model, TEXT, method=name, target=1) for name in ("omission", "shap", "ig")}
    assert explanations["omission"].scores == pytest.approx(whole - np.array(without), abs=1e-5)
    assert explanations["ig"].details["gap"] < 0.01
    assert explanations["ig"].scores.any()


def test_the_advice_for_an_unknown_argument_works():
    class Bag(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = nn.Embedding(9, 2)

        def forward(self, ids, temperature):
            return self.embedding(ids).sum(1) / temperature

    with pytest.raises(whyword.WhywordError, match=r"'temperature'.*Give it a default"):
        whyword.load((Bag(), to_ids))
    Bag.forward.__defaults__ = (2,)
    assert whyword.explain((Bag(), to_ids), TEXT).words == TEXT.split()
