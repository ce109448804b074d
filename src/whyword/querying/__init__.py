"""The one route to the model. Every command asks it the same thing: what does the model say to this changed text?"""
