"""`report --paper`: a run's results in the tables and figures of the paper that it follows."""
