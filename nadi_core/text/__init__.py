"""From a text to its words: normalising, hashing, names, set phrases and the gate."""
