"""Hand exercises: worksheets and their grading."""
