"""A model: the gate, the members and their combiner, and the folder that stores them."""
