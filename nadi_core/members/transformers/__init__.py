"""The members that are served by torch and transformers."""
