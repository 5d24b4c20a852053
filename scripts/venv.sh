# shellcheck shell=bash
# Shared by the scripts that need Python. Source it after common.sh, in the repository's root.

venv="$PWD/target/venv"

# Installs the given requirements into $venv, unless they are there.
need_python_packages() {
    if [[ ! -x "$venv/bin/pip" ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || missing_packages+=(python3-venv)
        install_missing
        python3 -m venv "$venv"
    fi
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
}
