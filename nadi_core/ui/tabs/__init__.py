"""The app's tabs, each a file or a folder, and the panels that they share."""
