"""Pages as HTML and in the terminal; figures, exports and JUnit."""
