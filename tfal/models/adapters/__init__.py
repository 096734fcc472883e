"""Adapters for users' own models, from Keras and scikit-learn."""
