"""Teach word vectors and embedding models a lexicon: a thesaurus, a term list or an ontology."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so `dextro --help` needs no NumPy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
