"""The learning steps, each a scikit-learn estimator, and the procedure that fits them."""
