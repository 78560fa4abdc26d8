"""Training the word table: `counting` gathers each word's evidence, `network` learns what row that
evidence deserves, and `fitting` runs both and works out every row."""
