#!/bin/bash
# Installs the bundle that this file lies in, as its install.sh. deploy/make-bundle.sh puts it there.
# A USB stick keeps no permission to execute, so run it as: sudo bash install.sh
set -euo pipefail
export LC_ALL=C

bundle=$(dirname "$(readlink -f "$0")")

refuse() {
    echo "Error: $1 Nothing was changed. Make the bundle again, copy it into an empty folder," \
        "and eject the stick before you pull it out." >&2
    exit 1
}

check() (
    cd "$bundle"
    [[ -s SHA256SUMS ]] || refuse "$bundle is not a whole bundle, since it has no SHA256SUMS."
    sha256sum --check --strict --quiet SHA256SUMS >&2 ||
        refuse "The bundle is damaged, or was changed after it was made."
    # A file that is left from an older bundle would be installed. Desktops add hidden ones.
    stray=$(find deploy systemd wheels site -type f ! -name '.*' 2>/dev/null |
        grep -vxFf <(cut -c67- SHA256SUMS)) || true
    [[ -z $stray ]] || refuse "${stray%%$'\n'*} does not belong to this bundle."
)

check
options=(--wheels "$bundle/wheels")
[[ ! -e $bundle/site/voxbooth.toml ]] || options+=(--config "$bundle/site/voxbooth.toml")
[[ ! -e $bundle/site/questions.toml ]] || options+=(--questions "$bundle/site/questions.toml")
[[ ! -e $bundle/site/model.onnx ]] || options+=(--model "$bundle/site/model.onnx")
[[ $* != --uninstall ]] || options=()
exec bash "$bundle/deploy/install.sh" "${options[@]}" "$@"
