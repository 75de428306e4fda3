cmake_minimum_required(VERSION 3.20)
project(geoentropy_ros)

option(GEOENTROPY_EDITABLE "Use the Python code, config/ and launch/ where they are" OFF)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

# Messages and services
set(interface_dependencies builtin_interfaces geometry_msgs std_msgs)
foreach(dependency IN LISTS interface_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()
file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${interface_dependencies})
ament_export_dependencies(rosidl_default_runtime)
# CMake refuses to export NumPy's headers from an environment inside the source tree.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
endif()

# Python code and shared files. The generated messages already are a Python package of this name,
# which rules out ament_python_install_package().
if(GEOENTROPY_EDITABLE)
  ament_environment_hooks(cmake/source_tree.dsv.in)
  set(share "${CMAKE_INSTALL_PREFIX}/share/${PROJECT_NAME}")
  # One link for each launch file, because `ros2 launch` does not look into linked folders.
  file(REMOVE_RECURSE "${share}/launch")
  file(MAKE_DIRECTORY "${share}/launch")
  file(GLOB launch_files RELATIVE "${PROJECT_SOURCE_DIR}" launch/*.launch.*)
  foreach(path config ${launch_files})
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${path}" "${share}/${path}" SYMBOLIC)
  endforeach()
else()
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
    PATTERN "*.pyc" EXCLUDE PATTERN "__pycache__" EXCLUDE)
  install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
    PATTERN "*.pyc" EXCLUDE PATTERN "__pycache__" EXCLUDE)
endif()

# Executables: the command line, and every module in nodes/ that has a main().
include(cmake/choose_python.cmake)
function(install_executable name module)
  configure_file(cmake/executable.in executables/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  foreach(destination IN LISTS ARGN)
    install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION ${destination})
  endforeach()
endfunction()

install_executable(geoentropy cli bin lib/${PROJECT_NAME})
file(GLOB node_modules CONFIGURE_DEPENDS ${PROJECT_NAME}/nodes/*.py)
foreach(node_module IN LISTS node_modules)
  file(STRINGS "${node_module}" has_main REGEX "^def main\\(")
  if(has_main)
    get_filename_component(node "${node_module}" NAME_WE)
    install_executable(${node} nodes.${node} lib/${PROJECT_NAME})
  endif()
endforeach()

# ROS from wheels has no setup script for install/setup.bash to chain to, so name it there.
get_filename_component(ros_prefix "${ament_cmake_DIR}/../../.." ABSOLUTE)
if(EXISTS "${ros_prefix}/pyvenv.cfg")
  ament_environment_hooks(cmake/ros_wheels.dsv.in)
endif()

ament_package()
