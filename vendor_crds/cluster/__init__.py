"""What each cluster receives. `revision.build` is the way in: a snapshot in, a revision out."""
