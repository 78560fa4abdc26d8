"""The kinds of classifier that an ensemble can hold, one a file."""
