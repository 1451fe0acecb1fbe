"""What each kind of result says, once, whatever it is rendered to."""
