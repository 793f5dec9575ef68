"""Finding a data set's files: on disk, by download or on the hub, each with its subset and split."""
