"""How the columns of a table become a model's inputs."""
