"""Everything that the operators and the command line call."""
