"""Hosting the app on Hugging Face Spaces."""
