"""One self-contained page about a round, for someone who will not read a terminal."""
