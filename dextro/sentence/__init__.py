"""sentence-transformers models, which embed a text whole and have no table of words."""
