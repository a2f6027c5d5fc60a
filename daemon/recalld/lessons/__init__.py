"""Short things worth keeping: notes, and what is distilled from sessions."""
