# shellcheck shell=bash
# Shared by the scripts: finds what a Linux machine lacks, and installs it with apt.

missing_packages=()
# Cargo picks features by the packages that are named. Naming the same ones everywhere builds each crate once.
# shellcheck disable=SC2034
tested=(--package muslin --package muslin-python --features muslin-python/as-tested)

need_program() {
    command -v "$1" >/dev/null || missing_packages+=("$2")
}

need_library() {
    PATH="$PATH:/sbin:/usr/sbin" ldconfig -p | grep -F "$1" >/dev/null || missing_packages+=("$2")
}

need_vulkan() {
    need_library libvulkan.so.1 libvulkan1
    if [[ -z "${VK_ICD_FILENAMES:-}${VK_DRIVER_FILES:-}" ]] &&
        ! compgen -G '/usr/share/vulkan/icd.d/*.json' >/dev/null &&
        ! compgen -G '/etc/vulkan/icd.d/*.json' >/dev/null; then
        missing_packages+=(mesa-vulkan-drivers)
    fi
}

# winit loads these when it opens a window on X11.
need_x11_libraries() {
    need_library libX11-xcb.so.1 libx11-xcb1
    need_library libXcursor.so.1 libxcursor1
    need_library libXi.so.6 libxi6
    need_library libxkbcommon-x11.so.0 libxkbcommon-x11-0
}

install_missing() {
    ((${#missing_packages[@]} > 0)) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages first: ${missing_packages[*]}" >&2
        return 1
    fi
    echo "Installing with apt-get: ${missing_packages[*]}" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update >&2
    "${apt[@]}" install --yes --no-install-recommends "${missing_packages[@]}" >&2
    missing_packages=()
}

is_linux() {
    [[ "$(uname -s)" == Linux ]]
}

# Without this, Mesa prints a harmless error about Wayland whenever Vulkan starts.
if is_linux && [[ -z "${XDG_RUNTIME_DIR:-}" ]]; then
    export XDG_RUNTIME_DIR="${TMPDIR:-/tmp}"
fi
