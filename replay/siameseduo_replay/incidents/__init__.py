"""Events raised with no labels, judged against a list of incidents."""
