# Where the project's environment lives, whether it is up to date, and how to enter it.
# ./run sources this on every call, so it starts no Python; the slow steps are in setup.sh.

# Each ROS release gets its own environment, so a shell without ROS never disturbs one with it.
if [[ ${ROS_VERSION:-} == 2 ]]; then ros=$ROS_DISTRO; else ros=wheels; fi
home=$(realpath -m "${GEOENTROPY_HOME:-$root/.run}/$ros")
venv=$home/venv
install=$home/install
prefix=$install/geoentropy_ros

say() { printf '[setup] %s\n' "$*" >&2; }

prepend() { export "$1=$2${!1:+:${!1}}"; }

# A stamp holds a step's inputs, and is written only once the step has finished.
is_current() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# ensure STAMP INPUTS STEP...: runs a step of setup.sh, under a lock, unless it is up to date.
ensure() {
  local stamp=$1 inputs=$2
  shift 2
  is_current "$stamp" "$inputs" && return
  (
    source "$root/scripts/setup.sh"
    take_lock
    is_current "$stamp" "$inputs" && exit
    rm -f "$stamp"
    "$@"
    echo "$inputs" >"$stamp"
  ) >&2 </dev/null
}

install_installer() {
  # A moved checkout or a removed interpreter needs a new environment.
  [[ -x $venv/bin/python ]] || rm -f "$venv/.created"
  ensure "$venv/.created" "$venv" create_venv
}

install_packages() {
  local group locks
  install_installer
  locks=$(cat "$root"/pyproject.toml "$root"/requirements/*.{in,txt} | cksum)
  for group in core "$@"; do
    ensure "$venv/.installed-$group" "$locks" install_group "$group"
  done
}

build_package() {
  local interfaces executables
  interfaces=$(
    shopt -s nullglob
    cd "$root" && cksum CMakeLists.txt package.xml requirements/ros-wheels.in msg/*.msg srv/*.srv
  )
  executables=$(
    cd "$root" && cksum cmake/* && echo launch/*.launch.*
    grep -l '^def main(' geoentropy_ros/nodes/*.py || true
  )
  ensure "$venv/.built" "$root $interfaces $executables" build "$interfaces"
}

activate_python() {
  export VIRTUAL_ENV=$venv
  prepend PATH "$venv/bin"
  if [[ $ros == wheels ]]; then
    prepend AMENT_PREFIX_PATH "$venv"
    prepend CMAKE_PREFIX_PATH "$venv"
    # The wheels set their library path at start-up, unless a parent claims to have done so.
    unset _ROS_WHEELS_BOOTSTRAP_COMPLETE
    unset RMW_IMPLEMENTATION # they bring Fast DDS alone
  fi
}

# What install/setup.bash does, without its start-up time.
activate_package() {
  local generated
  generated=$(find "$prefix" -maxdepth 4 -name '*-packages' -print -quit)
  prepend PATH "$prefix/bin"
  prepend AMENT_PREFIX_PATH "$prefix"
  prepend LD_LIBRARY_PATH "$prefix/lib"
  prepend PYTHONPATH "$root${generated:+:$generated}"
}

keep_dds_on_loopback() {
  export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
  if [[ $ros == humble ]]; then export ROS_LOCALHOST_ONLY=1; fi
  # Peers that are named in any of these are still contacted, whatever the range.
  unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER CYCLONEDDS_URI \
    FASTDDS_DEFAULT_PROFILES_FILE FASTRTPS_DEFAULT_PROFILES_FILE
}
