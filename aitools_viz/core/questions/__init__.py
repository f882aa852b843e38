"""What every density model answers, written once."""
