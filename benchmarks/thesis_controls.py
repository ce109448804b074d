"""Slips that could give the thesis's DistilBERT figures for LIME, random and IG, tried on a finished study."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import whyword
from whyword.querying.orders import ranking, without_first
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings

KS = (2, 5, 10, 20)


def drops(model, lime):
    reading = model.read(lime.text, "types")
    probe = Probe(model, reading, ProbeSettings(target=lime.target, removal="pad"))
    # The lime package explains class 1 unless it is told otherwise.
    for_class_one = lime.scores if probe.target == 1 else -lime.scores
    outputs = probe(without_first(ranking(for_class_one), np.minimum(KS, len(probe))))
    output_by_slip = {f"lime for class 1, K = {k}": output for k, output in zip(KS, outputs, strict=True)}
    output_by_slip["every word removed"] = probe(np.zeros(len(probe), bool))[0]
    nothing = torch.zeros((1, reading.row.shape[1]), dtype=torch.long, device=model.device)
    logits = model.network(input_ids=nothing, attention_mask=nothing).logits
    output_by_slip["[CLS] and [SEP] removed too"] = logits.softmax(1)[0, probe.target].item()
    return probe.whole - pd.Series(output_by_slip)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", type=Path, nargs="+", help="folders such as runs/thesis/distilbert-sms")
    for folder in parser.parse_args().experiments:
        model = whyword.load(folder / "model")
        table = pd.DataFrame(drops(model, lime) for lime in whyword.load_run(folder / "run").explanations("lime"))
        print(f"\n## {folder.name}: AOPC\n{table.agg(['mean', 'sem']).T.round(3).to_string()}")
