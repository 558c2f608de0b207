"""Teaching a finished model the voices of one site, beside what it knows."""
