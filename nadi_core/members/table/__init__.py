"""The word table: all that depends on one word is worked out beforehand, into that word's row.

To read a text, `rows` looks up a row for each word and pair, `segments` finds which words lie in
dialect and where the dialect changes, and `head` turns the sum of the rows into probabilities.
"""
