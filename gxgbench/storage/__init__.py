"""The result store and the other stored formats."""
