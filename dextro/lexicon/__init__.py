"""Lexicons: weighted graphs over words, their files, and their match to a vocabulary."""
