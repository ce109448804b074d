"""From whatever the user has to one contract. Only this package and `training` import torch."""
