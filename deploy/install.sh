#!/bin/bash
# Installs, upgrades or removes the voxbooth service. docs/setup.md is the guide.
#
# Each run builds a new virtual environment beside the one in use. Only when that has proved itself
# is anything switched, and every switch is undone unless all the booths then come up.
set -euo pipefail
shopt -s nullglob
umask 022
PATH=/usr/sbin:/usr/bin:/sbin:/bin

CHECKOUT=$(dirname "$(dirname "$(readlink -f "$0")")")
PREFIX=/opt/voxbooth
CURRENT=$PREFIX/current
COMMAND=/usr/local/bin/voxbooth
SETTINGS=/etc/voxbooth
UNITS=/etc/systemd/system
PACKAGES=(python3-venv libportaudio2 alsa-utils)
NEEDED_MB=400
FFMPEG_NEEDS_MB=1000 # With room left for the booth's log.
COME_UP_S=90
STEADY_S=10

config='' wheels='' action=install_or_upgrade
scratch='' release='' switched='' finished=''
booths=() replaced=() enabled=() networked=()
declare -A tolerated=() was_active=()

say() { printf '%s\n' "$*"; }
die() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

usage() {
    cat <<END
Usage: sudo deploy/install.sh [--config FILE] [--wheels FOLDER]
       sudo deploy/install.sh --uninstall

Installs the voxbooth service, or upgrades it and keeps its settings, log, model and calibration.

  --config FILE    Use these settings, and ask nothing.
  --wheels FOLDER  Use no network. deploy/make-wheels.sh fills the folder on another machine.
  --uninstall      Remove the program and the service, and keep all data.
END
}

read_options() {
    while (($#)); do
        case $1 in
        --config=* | --wheels=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
        --config)
            [[ -f ${2:-} ]] || die "--config needs a settings file, and '${2:-}' is none."
            config=$(readlink -f "$2") && shift
            ;;
        --wheels)
            [[ -d ${2:-} ]] || die "--wheels needs a folder, and '${2:-}' is none."
            wheels=$(readlink -f "$2") && shift
            local ours=("$wheels"/voxbooth-*.whl)
            ((${#ours[@]} == 1)) ||
                die "$wheels must hold one voxbooth wheel. Fill it with deploy/make-wheels.sh."
            ;;
        --uninstall) action=uninstall ;;
        -h | --help) usage && exit ;;
        *) die "'$1' is not an option. See --help." ;;
        esac
        shift
    done
    [[ $action != uninstall || -z $config$wheels ]] || die "--uninstall takes no other option."
}

check_platform() {
    local cure="Use 64-bit Raspberry Pi OS or Debian, Bookworm or later."
    # A 32-bit Raspberry Pi OS runs a 64-bit kernel, so uname alone cannot tell.
    [[ $(getconf LONG_BIT) == 64 ]] || die "onnxruntime does not run on a 32-bit system. $cure"
    [[ $(uname -sm) =~ ^Linux\ (aarch64|x86_64)$ ]] || die "There are no wheels for $(uname -sm). $cure"
    for program in apt-get systemctl python3; do
        command -v $program >/dev/null || die "This system has no $program. $cure"
    done
    [[ $(python3 --version) =~ \ 3\.1[123]\. ]] ||
        die "This system has $(python3 --version), and voxbooth needs 3.11 to 3.13. $cure"
    local free_mb
    free_mb=$(df --output=avail --block-size=1M /opt | tail -n 1)
    ((free_mb >= NEEDED_MB)) || die "/opt has $((free_mb)) MB free. Make room for $NEEDED_MB MB."
}

missing_packages() {
    for package in "${PACKAGES[@]}"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            say "$package"
    done
}

apt_install() {
    apt-get -qq update || true
    # A fresh system's own updates may hold apt's lock for some minutes.
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
        install --no-install-recommends "$@" >/dev/null </dev/null
}

install_packages() {
    local missing debs
    mapfile -t missing < <(missing_packages)
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}."
    export DEBIAN_FRONTEND=noninteractive
    if [[ $wheels ]]; then
        debs=("$wheels"/*.deb)
        ((${#debs[@]} == 0)) || dpkg --install --refuse-downgrade "${debs[@]}" >/dev/null || true
        [[ -z $(missing_packages) ]] || die "This system needs ${missing[*]}. Put those .deb files," \
            "and the ones that they depend on, in $wheels; docs/setup.md shows how."
    else
        apt_install "${missing[@]}" ||
            die "apt could not install ${missing[*]}. Check the network, or see --help."
    fi
}

# Only scoring files needs it, so a booth is not held up for it.
install_ffmpeg() {
    command -v ffmpeg >/dev/null && return
    local free_mb
    free_mb=$(df --output=avail --block-size=1M /usr | tail -n 1)
    if [[ -z $wheels ]] && ((free_mb >= FFMPEG_NEEDS_MB)); then
        say "Installing ffmpeg, which reads recordings from phones."
        apt_install ffmpeg && return
    fi
    say "ffmpeg is not installed, so only WAV, FLAC and NSP files can be scored. The booth does" \
        "not need it. To add it: sudo apt install ffmpeg"
}

build_release() {
    local source=$CHECKOUT cure="Check the network and the clock, or see --help."
    local options=(--quiet --no-input --no-cache-dir --disable-pip-version-check --no-deps)
    if [[ $wheels ]]; then
        source=$(say "$wheels"/voxbooth-*.whl)
        options+=(--no-index --find-links "$wheels")
        cure="Fill $wheels again with this checkout's deploy/make-wheels.sh."
    fi
    say "Installing voxbooth from $source. This takes a few minutes."
    mkdir -p "$PREFIX/releases"
    release=$(mktemp -d "$PREFIX/releases/$(date +%Y%m%d)-XXXX")
    chmod 755 "$release"
    python3 -m venv "$release"
    "$release/bin/pip" install "${options[@]}" --only-binary=:all: \
        --requirement "$CHECKOUT/deploy/requirements.txt" "$source" ||
        die "pip could not install voxbooth. $cure"
    "$release/bin/voxbooth" demo >/dev/null || die "The new version does not run on this machine."
}

helper() { "$1/bin/python" -I -m voxbooth.site.installation "${@:2}"; }
systemd_runs() { [[ -d /run/systemd/system ]]; } # It does not while an image is being built.
unit_of() { if [[ $1 == voxbooth ]]; then say voxbooth.service; else say "voxbooth@$1.service"; fi; }
is_active() { systemd_runs && systemctl is-active --quiet "$(unit_of "$1")"; }
is_enabled() { systemctl is-enabled --quiet "$(unit_of "$1")" 2>/dev/null; }

all_booths() {
    for file in "$SETTINGS"/*.toml; do basename "$file" .toml; done
}

# Has the new version check every booth's settings and model. A booth that is turned off stays off.
prepare_booths() {
    local names given needs
    if [[ -z $config && -z $(all_booths) ]]; then
        config=$scratch/voxbooth.toml
        helper "$release" first-settings "$CHECKOUT/deploy/voxbooth.toml" "$config"
    fi
    mapfile -t names < <({ all_booths && say ${config:+voxbooth}; } | grep . | sort -u)
    for name in "${names[@]}"; do
        given=''
        [[ $name != voxbooth ]] || given=$config
        needs=$(helper "$release" prepare "$SETTINGS/$name.toml" ${given:+"--settings=$given"})
        [[ $needs != network ]] || networked+=("$name")
        if [[ $given || ! -e $CURRENT ]] || is_enabled "$name" || is_active "$name"; then
            booths+=("$name")
        fi
    done
}

# Prints what keeps a booth from working, a word a line.
troubles() {
    local status
    status=$("$COMMAND" status --json --config "$SETTINGS/$1.toml" 2>/dev/null) || true
    python3 -I -c '
import json, sys
status = json.loads(sys.argv[1] or "{}")
print(*{"log", "status", "model", "calibration", "web"} & set(status.get("faults", ())), sep="\n")
print("stopped" if not status.get("running") else "" if status["hears"] else "deaf")
' "$status"
}

# A trouble that a booth had before is not the new version's doing.
note_troubles() {
    for name in "${booths[@]}"; do
        tolerated[$name]=$'deaf\nmodel\ncalibration'
        if is_active "$name"; then
            was_active[$name]=yes
            tolerated[$name]=$(troubles "$name" | sed s/stopped/deaf/)
        fi
    done
}

# Puts a file or a link in place in one step, and keeps what it replaces for undo.
put() {
    mkdir -p "$(dirname "$2")" "$scratch/before"
    if [[ -e $2 || -L $2 ]]; then cp -a --parents "$2" "$scratch/before"; fi
    replaced+=("$2")
    cp --no-dereference --no-preserve=mode --remove-destination "$1" "$2.new"
    if [[ ! -L $2.new ]]; then sync "$2.new"; fi
    mv -fT "$2.new" "$2"
}

put_link() {
    ln -sfT "$1" "$scratch/link"
    put "$scratch/link" "$2"
}

switch_over() {
    getent group voxbooth >/dev/null || groupadd --system voxbooth
    getent passwd voxbooth >/dev/null || useradd --system --gid voxbooth --groups audio \
        --home-dir /var/lib/voxbooth --no-create-home --shell /usr/sbin/nologin voxbooth
    sync -f "$release" # A power cut must not leave the link pointing at half a release.
    switched=yes
    if [[ $config ]] && ! cmp -s "$config" "$SETTINGS/voxbooth.toml"; then
        if [[ -e $SETTINGS/voxbooth.toml ]]; then
            put "$SETTINGS/voxbooth.toml" "$SETTINGS/voxbooth.toml.previous"
            say "The settings until now are kept as $SETTINGS/voxbooth.toml.previous."
        fi
        put "$config" "$SETTINGS/voxbooth.toml"
    fi
    put_link "$release" "$CURRENT"
    put_link "$CURRENT/bin/voxbooth" "$COMMAND"
    for unit in voxbooth.service voxbooth@.service; do
        put "$CHECKOUT/systemd/$unit" "$UNITS/$unit"
    done
    for name in "${networked[@]}"; do
        say "$SETTINGS/$name.toml turns on [web] or [mqtt], so that booth may use the network."
        put "$CHECKOUT/systemd/network.conf" "$UNITS/$(unit_of "$name").d/network.conf"
    done
    for name in "${booths[@]}"; do
        is_enabled "$name" || enabled+=("$(unit_of "$name")")
        systemctl enable --quiet "$(unit_of "$name")"
    done
}

# A booth has come up when one process has stayed free of new troubles for a while.
comes_up() {
    local unit pid good_since='' deadline=$((SECONDS + COME_UP_S))
    unit=$(unit_of "$1")
    systemctl restart "$unit" || return 1
    pid=$(systemctl show --value --property=MainPID "$unit")
    while [[ $pid != 0 && $(systemctl show --value --property=MainPID "$unit") == "$pid" ]]; do
        if grep -qvxF -e '' -e "${tolerated[$1]}" <<<"$(troubles "$1")"; then
            good_since=''
            ((SECONDS < deadline)) || return 1
        elif ((SECONDS - ${good_since:=$SECONDS} >= STEADY_S)); then
            return 0
        fi
        sleep 2
    done
    return 1
}

start_booths() {
    systemctl daemon-reload
    for name in "${booths[@]}"; do
        say "Starting $(unit_of "$name")."
        if ! comes_up "$name"; then
            journalctl --no-pager --quiet --lines=15 --unit="$(unit_of "$name")" >&2 || true
            die "$(unit_of "$name") did not come up as it should. Its last words are above."
        fi
        "$COMMAND" status --config "$SETTINGS/$name.toml" || true
    done
}

undo_switch() {
    for name in "${booths[@]}"; do
        if systemd_runs && [[ -z ${was_active[$name]:-} ]]; then systemctl stop "$(unit_of "$name")"; fi
    done
    ((${#enabled[@]} == 0)) || systemctl disable --quiet "${enabled[@]}"
    for path in "${replaced[@]}"; do
        if [[ -e $scratch/before$path || -L $scratch/before$path ]]; then
            cp -aT --remove-destination "$scratch/before$path" "$path.new" && mv -fT "$path.new" "$path"
        else
            rm -f "$path"
        fi
    done
    sync
    systemd_runs || return 0
    systemctl daemon-reload
    for name in "${!was_active[@]}"; do
        systemctl restart "$(unit_of "$name")" || say "$(unit_of "$name") does not start either." >&2
    done
}

clean_up() {
    set +e
    trap '' HUP INT TERM PIPE # A dropped SSH session must not cut the way back short.
    if [[ -z $finished && $release ]]; then
        [[ -z $switched ]] || undo_switch
        rm -rf "$release"
        if [[ -e $CURRENT ]]; then
            say "The old version and its settings are in place." >&2
        else
            say "voxbooth was not installed." >&2
        fi
    fi
    rm -rf "$scratch"
}

install_or_upgrade() {
    check_platform
    install_packages
    build_release
    prepare_booths
    note_troubles
    switch_over
    if systemd_runs; then start_booths; else say "systemd is not running: the service starts at boot."; fi
    finished=yes
    sync
    find "$PREFIX/releases" -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
    install_ffmpeg
    say "Installed $("$COMMAND" --version). The settings are in $SETTINGS."
    say "Now check the booth with: sudo voxbooth doctor"
}

uninstall() {
    if systemd_runs; then systemctl stop 'voxbooth.service*' 'voxbooth@*'; fi
    rm -f "$UNITS"/{,*.wants/}voxbooth{,@*}.service "$UNITS"/voxbooth{,@*}.service.d/network.conf
    rmdir "$UNITS"/voxbooth{,@*}.service.d 2>/dev/null || true
    if systemd_runs; then systemctl daemon-reload; fi
    [[ $(readlink "$COMMAND") != "$CURRENT"/* ]] || rm "$COMMAND"
    rm -rf "$CURRENT" "$PREFIX/releases"
    rmdir "$PREFIX" 2>/dev/null || true
    say "voxbooth is removed. Its user is kept, and so is its data:" \
        "$SETTINGS" /var/log/voxbooth* /var/lib/voxbooth*
}

main() {
    read_options "$@"
    ((EUID == 0)) || die "Run this with sudo."
    exec 9>/run/voxbooth-install.lock
    flock --nonblock 9 || die "Another install.sh is running. Wait for it to end."
    scratch=$(mktemp -d)
    trap clean_up EXIT
    trap 'exit 1' HUP INT TERM PIPE
    "$action"
}

# The tests source this file to try its checks alone.
if [[ ${BASH_SOURCE[0]} == "$0" ]]; then main "$@"; fi
