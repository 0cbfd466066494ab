"""Tasks, states, actions, the plain interpreter and object graphs."""
