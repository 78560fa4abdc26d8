"""What nadi knows about particular exports.

`exports` is the table of those that are made of records, and `chats` of those that are lines of
text. `plain_json` finds the records of any other JSON.
"""
