"""Networks on rows of numbers: the thesis's BNN, NCP and dropout network, and their training loop."""
