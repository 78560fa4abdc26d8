"""A user's file to rows, and rows to a file. `reading` and `writing` are the ways in.

stream (bytes) -> lines -> a format's reader (chunks) -> table (columns, ids, texts) -> reading
"""
