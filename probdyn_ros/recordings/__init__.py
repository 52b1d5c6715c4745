"""Reading and writing recordings, and running the estimator over them."""
