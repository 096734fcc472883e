"""Private helpers. Nothing here is a public interface."""
