"""Writing to the user's files: only inside recall's block, and only what a diff has shown."""
