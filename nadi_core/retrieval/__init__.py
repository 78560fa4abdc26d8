"""Finding a tweet's nearest neighbours."""
