"""From an analysis to a table, a figure or a page of HTML."""
