"""What the lessons and labs compute: questions, checks, experiments and progress."""
