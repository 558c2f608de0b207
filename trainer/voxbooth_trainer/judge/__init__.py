"""The judge: it tells from a whole take what kind of sound it is, and what spoils it."""
