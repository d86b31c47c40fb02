"""What every game and agent is: the contracts, the registry, errors, limits and seeding."""
