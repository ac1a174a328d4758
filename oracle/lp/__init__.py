"""Linear programmes with one column for each outcome, solved without storing the columns."""
