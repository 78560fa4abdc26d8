"""The NADI shared tasks: their submissions, and the multi-label task of 2024."""
