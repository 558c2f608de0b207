#!/bin/sh
# Fills a folder with the wheels that `install.sh --wheels FOLDER` needs. Run it on any machine that
# has pip, Python 3.11 or later and a network; it need not have the booth's CPU.
set -eu

case ${1:--} in
-*)
    echo "Usage: $0 FOLDER [aarch64|x86_64]" >&2
    exit 2
    ;;
esac
folder=$1
cpu=${2:-aarch64}
checkout=$(cd "$(dirname "$0")/.." && pwd)

mkdir -p "$folder"
rm -f "$folder"/voxbooth-*.whl
python3 -m pip wheel --quiet --no-deps --wheel-dir "$folder" "$checkout"

# pip does not take an older glibc's wheel for a newer one unless it is named.
set -- --platform "manylinux2014_$cpu"
for glibc in 17 24 26 27 28; do
    set -- "$@" --platform "manylinux_2_${glibc}_$cpu"
done
for python in 3.11 3.12 3.13; do
    python3 -m pip download --quiet --no-deps --only-binary=:all: --python-version "$python" "$@" \
        --dest "$folder" --requirement "$checkout/deploy/requirements.txt"
done
echo "Take $folder and this checkout to the booth, and run: sudo deploy/install.sh --wheels FOLDER"
