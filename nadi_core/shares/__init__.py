"""Which dialects a set of texts holds: as a whole, by group, and pooled by source."""
