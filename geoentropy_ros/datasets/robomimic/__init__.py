"""robomimic HDF5 files, as robosuite, LIBERO and Isaac Lab write them too."""

from geoentropy_ros.datasets.robomimic.reader import open_robomimic

__all__ = ["open_robomimic"]
