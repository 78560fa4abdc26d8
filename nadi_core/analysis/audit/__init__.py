"""Finding the wrong labels of a corpus, and writing the corpus again with them corrected."""
