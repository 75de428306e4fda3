"""Generated hand paths, and demonstrations made of them."""
