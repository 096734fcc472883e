"""A user's table in, suggestions out. These modules serve the command line and are not a public interface."""
