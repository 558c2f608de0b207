#!/bin/bash
# Makes a folder that installs or upgrades a booth with no network. docs/setup.md is the guide.
set -euo pipefail
shopt -s nullglob

checkout=$(cd "$(dirname "$0")/.." && pwd)
folder='' cpu=aarch64 config='' questions='' model='' debs=()

die() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

usage() {
    cat <<END
Usage: deploy/make-bundle.sh FOLDER [OPTION]...

Fills a new folder with voxbooth and its installer. Needs a network, pip and Python 3.11 or later.

  --config FILE     Add these settings, and the questions that they name.
  --questions FILE  Add these questions.
  --model FILE      Add this model.
  --debs FOLDER     Add these system packages.
  --cpu NAME        The booth's processor: aarch64 (the default) or x86_64.
END
}

while (($#)); do
    case $1 in
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --config | --questions | --model)
        [[ -f ${2:-} ]] || die "$1 needs a file, and '${2:-}' is none."
        printf -v "${1#--}" %s "$2" && shift
        ;;
    --debs)
        debs=("${2:-/nonexistent}"/*.deb)
        ((${#debs[@]})) || die "--debs needs a folder of .deb files, and '${2:-}' is none."
        shift
        ;;
    --cpu)
        [[ ${2:-} =~ ^(aarch64|x86_64)$ ]] || die "--cpu is aarch64 or x86_64."
        cpu=$2 && shift
        ;;
    -h | --help) usage && exit ;;
    -*) die "'$1' is not an option. See --help." ;;
    *)
        [[ -z $folder ]] || die "Name one folder. See --help."
        folder=$1
        ;;
    esac
    shift
done
[[ $folder ]] || die "Name the folder to fill. See --help."
[[ ! -e $folder || (-d $folder && -z $(ls "$folder")) ]] ||
    die "$folder is not empty. Name a new folder."

if [[ $config && -z $questions ]]; then
    questions=$(python3 -I -c '
import pathlib, sys, tomllib
path = pathlib.Path(sys.argv[1])
try:
    named = tomllib.loads(path.read_text("utf-8-sig")).get("screening", {}).get("questions")
    print(path.parent / named if named else "")
except (ValueError, TypeError, AttributeError) as error:
    sys.exit(f"Error: {path} cannot be read as settings: {error}. Correct it.")
' "$config")
    [[ -z $questions || -f $questions ]] ||
        die "The settings name the questions $questions, which are not there. Give --questions FILE."
fi

mkdir -p "$folder"/{deploy/kiosk,systemd,site}
trap 'rm -rf "${folder:?}"/{deploy,systemd,site,wheels,install.sh,SHA256SUMS}' EXIT
sh "$checkout/deploy/make-wheels.sh" "$folder/wheels" "$cpu" >/dev/null
((${#debs[@]} == 0)) || cp "${debs[@]}" "$folder/wheels"
cp "$checkout"/deploy/{install.sh,requirements.txt,voxbooth.toml} "$folder/deploy"
cp "$checkout"/deploy/kiosk/* "$folder/deploy/kiosk"
cp "$checkout"/systemd/* "$folder/systemd"
cp "$checkout/deploy/install-bundle.sh" "$folder/install.sh"
[[ -z $config ]] || cp "$config" "$folder/site/voxbooth.toml"
[[ -z $questions ]] || cp "$questions" "$folder/site/questions.toml"
[[ -z $model ]] || cp "$model" "$folder/site/model.onnx"
(
    cd "$folder"
    find install.sh deploy systemd wheels site -type f ! -name '.*' -exec sha256sum {} + >SHA256SUMS
)
trap - EXIT
echo "Take $folder to the booth, and run: sudo bash FOLDER/install.sh"
