"""Looks after `state.db` as a whole: distilling in the background, forgetting and masking."""
