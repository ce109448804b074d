import pytest
import torch

from whyword.models.fast import networks
from whyword.models.tokens.model import Batch
from whyword.models.trained import BiLstm, Cnn


@pytest.mark.parametrize("length", [4, 5, 9, 10, 11, 12, 13, 31, 200])
def test_the_cnn_s_shortcut_equals_plain_forward_passes(length):
    torch.manual_seed(0)
    network, ids = Cnn(20, length, 3), torch.arange(20)
    rows = (ids[:, None, None] * torch.eye(length, dtype=torch.long)).flatten(0, 1)
    with torch.no_grad():
        assert torch.allclose(
            networks.at_every_position(network, ids).flatten(0, 1), network(network.embedding(rows)), atol=1e-5
        )


@pytest.mark.parametrize("varied", [slice(0), slice(1), slice(3, 8), slice(11, 12), slice(None)])
def test_the_bilstm_s_shortcut_equals_plain_forward_passes(varied):
    torch.manual_seed(0)
    network, ids = BiLstm(50, 12, 3), torch.randint(50, (12,)).repeat(70, 1)
    ids[:, varied] = torch.randint(50, ids[:, varied].shape)
    with torch.no_grad():
        torch.testing.assert_close(
            networks.build_stepwise_forward(network, None, torch.float32)(Batch(ids, 0 * ids, ids >= 0, ids < 0)),
            network(network.embedding(ids)),
            atol=1e-6,
            rtol=0,
        )
