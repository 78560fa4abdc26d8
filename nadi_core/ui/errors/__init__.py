"""The Errors tab, and the Map tab that shares its selection."""
