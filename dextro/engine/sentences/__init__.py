"""A fit of a sentence model: embed the terms once, and train a map on their rows."""
