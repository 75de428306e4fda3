# Sets `executables_python` to a Python that has the libraries in pyproject.toml: the build's own,
# or else the one that `./run setup` made. If neither has them, `advice` says what to do.

file(READ pyproject.toml pyproject)
string(REGEX MATCH "\ndependencies = \\[[^]]*" libraries "${pyproject}")
string(REGEX MATCHALL "\n +\"[A-Za-z0-9_-]+" libraries "${libraries}")
list(TRANSFORM libraries REPLACE "\n +\"" "")
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c
    "import sys, importlib.metadata as m; [m.version(name) for name in sys.argv[1:]]" ${libraries}
  RESULT_VARIABLE lacks_libraries ERROR_QUIET)

set(executables_python "${Python3_EXECUTABLE}")
set(advice "")
if(lacks_libraries)
  set(home "$ENV{GEOENTROPY_HOME}")
  if(NOT home)
    set(home "${PROJECT_SOURCE_DIR}/.run")
  endif()
  set(venv "${home}/$ENV{ROS_DISTRO}/venv")
  # As a glob, so that the next build notices when the environment appears.
  file(GLOB venv_is_ready CONFIGURE_DEPENDS "${venv}/.installed-core")
  if(venv_is_ready)
    set(executables_python "${venv}/bin/python")
  else()
    string(CONCAT advice "${Python3_EXECUTABLE} lacks libraries that geoentropy_ros needs. "
      "With ROS sourced, run `${PROJECT_SOURCE_DIR}/run setup`, then `colcon build` again.")
    message(WARNING "${advice}")
  endif()
endif()
