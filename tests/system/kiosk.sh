#!/bin/bash
# Runs inside the guest of test_kiosk.py, and says what the kiosk does until it is switched off.
while sleep 2; do
    unit=$(systemctl show --value --property=ActiveState,NRestarts voxbooth-kiosk | sort | xargs)
    inputs=$(find /dev/input -name 'event*' 2>/dev/null | wc -l)
    tokens=$(grep -lsFf /etc/voxbooth/token /proc/[0-9]*/cmdline | wc -l)
    echo "restarts and state: $unit; input devices: $inputs; tokens on command lines: $tokens."
    journalctl --quiet --cursor-file=/run/cursor --identifier=voxbooth-kiosk >/dev/ttyS0
done >/dev/ttyS1
