"""A user's file to rows, and rows to a file. `reading` and `writing` are the ways in.

A file passes through four steps:

1. `stream` opens and unpacks it, and keeps the account of what is skipped.
2. One module of `formats` turns its bytes into records.
3. `layouts` knows where each known export keeps its texts, and which records are notices.
4. `table` finds the columns, and gives the rows a chunk at a time.
"""
