"""The experiments of the thesis and the poster. Each script states its protocols, its work and its items."""
