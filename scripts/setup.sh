# The slow steps of ./run. Each can be interrupted at any point and run again.

trap 'say "Interrupted. Run the same command again to carry on."; exit 130' INT

fail() {
  say "$*"
  exit 1
}

take_lock() {
  mkdir -p "$home"
  touch "$home/COLCON_IGNORE"
  exec 9>"$home/lock"
  flock --nonblock 9 || { say "Waiting for another ./run to finish setting up" && flock 9; }
}

# Installs Debian packages if that needs no password, and names the command otherwise.
install_system_packages() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo --non-interactive)
  if command -v apt-get >/dev/null && "${sudo[@]}" true 2>/dev/null; then
    say "Installing system packages: $*"
    "${sudo[@]}" apt-get update -q || true # one unreachable source need not stop the install
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qy --no-install-recommends "$@" && return
  fi
  fail "System packages are missing. Run this, then try again: sudo apt-get install $*"
}

# ROS is compiled for the system's Python; the wheels, for CPython 3.10 to 3.13.
find_python() {
  local python candidates=(python3 python3.{13,12,11,10}) newest=13
  if [[ $ros != wheels ]]; then candidates=(/usr/bin/python3 python3) newest=99; fi
  for python in ${GEOENTROPY_PYTHON:-"${candidates[@]}"}; do
    [[ $ros == wheels ]] || "$python" -c 'import rclpy' 2>/dev/null || continue
    "$python" -c "import sys; assert 10 <= sys.version_info.minor <= $newest; print(sys.executable)" \
      2>/dev/null && return
  done
  [[ $ros == wheels ]] || fail "ROS $ros is sourced, but no Python here can import rclpy." \
    "Set GEOENTROPY_PYTHON to the one that ROS uses, or run: sudo apt-get install ros-$ros-rclpy"
  fail "Found no Python 3.10 to 3.13. Install one (sudo apt-get install python3)," \
    "or set GEOENTROPY_PYTHON to its path."
}

python_package() { "$1" -c "import sys; print(f'python3.{sys.version_info.minor}-$2')"; }

create_venv() {
  local python options=()
  [[ $ros != wheels || $(uname -m) == x86_64 ]] ||
    fail "Without ROS, ./run needs x86-64. Source a ROS 2 installation first," \
      "or get everything but the nodes with: pip install $root"
  python=$(find_python)
  "$python" -c 'import ensurepip' 2>/dev/null ||
    install_system_packages "$(python_package "$python" venv)"
  [[ $ros == wheels ]] || options=(--system-site-packages)

  say "Creating an environment for $python in $venv"
  rm -rf "$venv" "$home/build" "$install"
  "$python" -m venv "${options[@]}" "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --ignore-installed \
    --require-hashes -r "$root/requirements/installer.txt" ||
    fail "Could not download the installer. Check the network and pip's settings, then try again."
}

install_group() {
  local group=$1 lock=$root/requirements/wheels.txt numpy index options=()
  case $group in
    core) ;;
    dev) options+=(--group "$root/pyproject.toml:dev") ;;
    *) options+=(--extra "$group") ;;
  esac

  if [[ $ros == wheels ]]; then
    options+=(-r "$root/requirements/ros-wheels.in")
  else
    # Compiled ROS packages work only with the NumPy that they were built for.
    numpy=$("$(realpath "$venv/bin/python")" -s -c 'import numpy; print(numpy.__version__)')
    lock=$root/requirements/numpy-$numpy.txt
    if [[ ! -f $lock ]]; then
      say "No lock is made for NumPy $numpy; taking the newest packages that work with it"
      lock=$home/numpy.txt
      echo "numpy==$numpy" >"$lock"
    fi
  fi

  # uv does not read pip's settings, where a lab names its mirror.
  index=${PIP_INDEX_URL:-$("$venv/bin/python" -m pip config get global.index-url 2>/dev/null || true)}
  [[ -z $index ]] || export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$index}

  # A package cut off half-way can look installed.
  [[ ! -e $venv/.installing ]] || options+=(--reinstall)
  touch "$venv/.installing"
  say "Installing Python packages ($group)"
  "$venv/bin/uv" pip install --python "$venv/bin/python" --constraints "$lock" --build-constraints "$lock" \
    -r "$root/pyproject.toml" "${options[@]}" 2> >(grep --line-buffered -v '^ [-+~] ' >&2) ||
    fail "Could not install the Python packages; the cause is above."
  [[ $ros != wheels ]] || localise_wheel_includes
  case $group in
    train) install_torch ;;
    sim) install_library libOSMesa.so libosmesa6 ;;
    realsense) install_library libusb-1.0.so libusb-1.0-0 ;;
  esac
  rm "$venv/.installing"
}

# With pip, whose settings say whether a lab wants a CPU or a CUDA build.
install_torch() {
  "$venv/bin/python" -c 'import torch' 2>/dev/null && return
  say "Installing torch (several GB with CUDA)"
  "$venv/bin/python" -m pip uninstall --quiet --yes torch 2>/dev/null || true # one cut off half-way
  "$venv/bin/python" -m pip install --disable-pip-version-check -r "$root/requirements/torch.in" ||
    fail "Could not install torch; the cause is above."
}

install_library() {
  [[ $(PATH=$PATH:/sbin ldconfig -p) == *"$1"* ]] || install_system_packages "$2"
}

python_headers() { "$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))'; }

# The wheels' CMake files name the Python and NumPy headers of the machine that built them.
localise_wheel_includes() {
  local numpy_headers
  numpy_headers=$("$venv/bin/python" -c 'import numpy; print(numpy.get_include())')
  sed -i -E "s|/opt/python/[^;\"]*/numpy/[^;\"]*|$numpy_headers|; s|/opt/python/[^;\"]*/include/python[0-9.]+|$(python_headers)|" \
    "$venv"/share/*/cmake/*_generator_pyExport.cmake
}

install_build_tools() {
  local tool missing=()
  for tool in cmake make g++; do
    command -v "$tool" >/dev/null || missing+=("$tool")
  done
  command -v colcon >/dev/null || missing+=(python3-colcon-common-extensions)
  [[ -f $(python_headers)/Python.h ]] || missing+=("$(python_package "$venv/bin/python" dev)")
  ((${#missing[@]} == 0)) || install_system_packages "${missing[@]}"
}

build() {
  local interfaces=$1 stamp=$home/build/.finished log=$home/build.log
  install_build_tools
  # Compiled files are reused only from a finished build of the same messages.
  is_current "$stamp" "$interfaces" || rm -rf "$home/build"
  rm -f "$stamp"
  say "Building the messages and executables (up to a minute)"
  colcon --log-base /dev/null build --paths "$root" --event-handlers console_direct+ \
    --build-base "$home/build" --install-base "$install" --cmake-force-configure \
    --cmake-args -DGEOENTROPY_EDITABLE=ON "-DPython3_EXECUTABLE=$venv/bin/python" 2>&1 |
    tee "$log" | sed -un '/%\] Built target/p' ||
    { tail -n 40 "$log" && fail "The build failed; all of its output is in $log"; }
  echo "$interfaces" >"$stamp"

  # ./install leads to the build for a real ROS if there is one, and never replaces a folder.
  if [[ ! -e $root/install || (-L $root/install && $ros != wheels) ]]; then
    ln -sfnr "$install" "$root/install"
  fi
}
