"""A stand-in for your own training script: python examples/train.py DATA MODEL.joblib"""

import sys

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword

if len(sys.argv) != 3:
    sys.exit(__doc__)
data_file, model_file = sys.argv[1:]

data = whyword.read_data(data_file)
pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))
pipeline.fit(data.texts, data.labels)
joblib.dump(pipeline, model_file)
