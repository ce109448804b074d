"""A prompted model with an encoder and a decoder, such as T5."""

from typing import Any

from torch import Tensor

from whyword.models.prompts.local import LocalModel
from whyword.models.tokens.model import Batch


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
