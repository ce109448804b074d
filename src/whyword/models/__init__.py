"""One adapter per kind of model. Only this package and `training` import torch."""
