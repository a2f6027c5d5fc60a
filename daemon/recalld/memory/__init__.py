"""What is carried from one session to the next: notes, snapshots, and what hooks inject."""
