"""Tools for instructors: labs, grading and the workshop kit."""
