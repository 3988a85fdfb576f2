"""How every job changes the file: plan, write, measure, then keep or roll back."""
