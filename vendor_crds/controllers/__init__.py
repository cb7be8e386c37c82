"""One module or folder for each controller: an owner's definition in, its objects out."""
