"""How each kind of member is trained, one kind a file."""
