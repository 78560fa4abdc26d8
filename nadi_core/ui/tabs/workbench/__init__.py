"""The Errors tab, and the Map tab that shares its selection.

`address` reads what is asked for, `tweet_sets` and `systems` open what it names, and `tweet_list`
selects the rows. Each `*_view` module makes a `Panel` of those and has its own actions. `page`
puts the panels together, `downloads` makes tables of them, and `tabs` names the events.
"""
