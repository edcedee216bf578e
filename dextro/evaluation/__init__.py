"""How good vectors are: on rated pairs, linking, search and classification; and tuning."""
