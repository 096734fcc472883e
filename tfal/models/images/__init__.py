"""The convolutional classifiers of BALanCe."""
