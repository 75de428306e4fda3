"""Writing any data set in another format."""
