"""The Errors tab, and the Map tab that shares its selection.

`address` reads what is asked for, `systems` opens the set and the systems that it names,
`tweet_list` selects the rows, `views` and `pair` make a panel of them, `drawing` puts the page
together, and `tabs` has the events.
"""
