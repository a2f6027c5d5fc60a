"""Each module compares a project's sessions for one kind of lesson, which `observing` stores."""
