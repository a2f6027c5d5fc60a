"""From a file, a line, a commit or a pull request to the turns behind it."""
