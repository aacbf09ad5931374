"""One module a command. Each imports what is heavy inside the command."""
