# shellcheck shell=bash
# Sourced by the other scripts. Installs what is missing, and speaks only on standard error.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
venv=$root/.venv

install_system_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get. If the build fails, install this system's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# The copy of a list in .venv says that it has been installed. Further arguments go to uv.
install_python_packages() {
  local list=$root/scripts/requirements/$1.txt installed=$venv/$1.txt
  cmp -s "$list" "$installed" && return
  if [[ ! -x $venv/bin/uv ]]; then # It unpacks the tests' gigabytes several times as fast as pip.
    python3 -m venv "$venv" >&2
    "$venv/bin/pip" install --quiet --disable-pip-version-check uv >&2
  fi
  echo "Installing the Python packages of ${list#"$root"/}" >&2
  "$venv/bin/uv" pip install --quiet --python "$venv" -r "$list" "${@:2}" >&2
  cp "$list" "$installed"
}

install_build_tools() {
  install_system_packages g++ python3-venv python3-dev ca-certificates \
    libcli11-dev libcurl4-openssl-dev libfmt-dev libhwy-dev libicu-dev libmicrohttpd-dev \
    libpng-dev libssl-dev libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev \
    tesseract-ocr{,-ara,-chi-sim,-deu,-ell,-fra,-heb,-hin,-jpn,-kor,-rus,-spa}
  install_python_packages build
  export PATH=$venv/bin:$PATH VIRTUAL_ENV=$venv
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
}
