"""Bytes and lines from wherever they are kept. Nothing here knows about vectors."""
