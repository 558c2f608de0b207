"""From takes to a result: the reasons to retry, the score, and `decide`."""
