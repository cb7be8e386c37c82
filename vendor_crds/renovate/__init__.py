"""What Renovate needs to see a pin: our config, and the repository's own."""
