"""How often a counterfactual is found, how small and fluent it is, and whether a second classifier agrees."""

import time

import harness
import numpy as np
import pandas as pd
import torch
from audit import tfidf
from transformers import AutoModelForCausalLM, AutoTokenizer

import whyword
from whyword.text.units import split_words

# The search uses neither this judge of fluency nor the second classifier.
JUDGE = "distilbert/distilgpt2"


def measure(args, texts, training):
    model, judge = whyword.load(args.model, precision=args.precision), AutoModelForCausalLM.from_pretrained(JUDGE)
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    data = whyword.read_data(args.data / training, split="train")
    second = tfidf(data.texts, data.labels, ngram_range=(1, 2), min_df=3)

    @torch.no_grad()
    def perplexity(text):
        ids = tokenizer(tokenizer.bos_token + text.strip(), return_tensors="pt").input_ids
        return float(judge(ids, labels=ids).loss.exp())

    rows = []
    for text in texts:
        started = time.perf_counter()
        result = whyword.counterfactual(model, text, progress=False)
        seconds = time.perf_counter() - started
        before, after = (
            int(label) == model.classes.index(result.target) for label in second.predict([text, result.edited])
        )
        rows.append(
            {
                "found": result.found,
                "edits": len(result.edits),
                "words": sum(text[start].isalnum() for start, _ in split_words(text)),
                "perplexity": perplexity(result.edited) / perplexity(text),
                "queries": result.queries,
                "word queries": result.word_queries,
                "seconds": seconds,
                "second agrees": np.nan if before else after,
            }
        )
        shown = (
            f"{text[max(edit.start - 30, 0) : edit.start]}[{edit.old} > {edit.new}]{text[edit.end : edit.end + 25]}"
            for edit in result.edits
        )
        print("yes" if result.found else "NO ", f"{rows[-1]['perplexity']:.2f}", " | ".join(shown), flush=True)
    table = pd.DataFrame(rows).astype(float)
    flipped = table[table.found > 0]
    print(f"Flipped {len(flipped)} of {len(table)}. Median perplexity ratio {flipped.perplexity.median():.2f}.")
    print(f"Words edited: {flipped.edits.sum() / flipped.words.sum():.1%} of all,", end=" ")
    print(f"{(flipped.edits / flipped.words).mean():.1%} of a text on average.")
    print(table[["edits", "queries", "word queries", "seconds"]].mean().round(1).to_dict())
    agreeing = flipped["second agrees"].dropna()
    print(f"A TF-IDF classifier that shared the first decision follows on {agreeing.sum():.0f} of {len(agreeing)}.")


def sentences(args):
    """The first 200 SST-2 validation sentences."""
    measure(args, harness.sentences(args)[:200], "sst2.csv.gz")


def reviews(args):
    """30 IMDB test reviews of 90 to 120 words."""
    measure(args, harness.reviews_of(args, "test", 30), "imdb.csv.gz")


def tuning(args):
    """Other sentences and reviews, on which the search's settings were chosen."""
    measure(args, harness.sentences(args)[-40:], "sst2.csv.gz")
    measure(args, harness.reviews_of(args, "train", 5), "sst2.csv.gz")


if __name__ == "__main__":
    harness.run(sentences, reviews, tuning)
