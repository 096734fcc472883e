"""The Gaussian process of the thesis's chapter 3."""
