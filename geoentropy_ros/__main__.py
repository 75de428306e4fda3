"""`python -m geoentropy_ros` is the `geoentropy` command."""

from geoentropy_ros.cli import main

if __name__ == "__main__":
    main()
