"""Finding the wrong labels of a corpus."""
