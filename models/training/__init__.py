"""The network in torch, its training and its export. Needs the `train` extra."""
