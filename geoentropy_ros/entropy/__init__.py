"""The measure: shape descriptors, H_G, its uncertainty and the baseline measures."""
