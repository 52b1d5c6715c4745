"""`probdyn excite`: the motion that gains the most information about the parameters."""
