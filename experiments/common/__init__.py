"""The set-up that the experiments share."""
