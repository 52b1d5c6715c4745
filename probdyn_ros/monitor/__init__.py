"""What acts on the arm right now: contacts and loads, from no later sample than the newest."""
