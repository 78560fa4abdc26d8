"""Reading and writing users' files, and the known public sources."""
