"""The training loop that all the neural members share, with its checkpoints and progress."""
