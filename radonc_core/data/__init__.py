"""Where cases come from, and how they are split."""
