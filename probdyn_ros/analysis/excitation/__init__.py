"""`probdyn excite`: the motion that teaches the most."""
