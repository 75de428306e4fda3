"""robomimic HDF5 files, as robosuite, LIBERO and Isaac Lab write them too."""
