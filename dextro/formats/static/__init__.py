"""Static models: a table and a tokenizer, as model2vec and sentence-transformers keep them."""
