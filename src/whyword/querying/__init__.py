"""The one question behind every method: what does the model say when only these units remain?"""
