"""What every experiment shares: protocols, units of work, workers, stored results and claims."""
