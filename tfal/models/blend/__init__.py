"""The default regressor and the default classifier."""
