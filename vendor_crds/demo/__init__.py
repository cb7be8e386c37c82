"""The whole loop, played in a scratch repository against a loopback upstream."""
