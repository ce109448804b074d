"""Fast paths: quicker ways to compute a network's outputs, a file per family of networks."""
