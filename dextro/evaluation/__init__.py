"""How good vectors are: word similarity, text classification, and tuning on them."""
