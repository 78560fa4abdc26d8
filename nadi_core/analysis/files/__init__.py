"""Reading the files that an evaluation starts from: gold labels and any system's predictions."""
