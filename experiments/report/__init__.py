"""The plots, published numbers and claims of the script of the same name, all computed from an item's tidy table."""
