#!/bin/bash
# Runs inside the guest of test_kiosk.py. It takes a command a line from the second serial port,
# and answers with its output and a closing line.
journalctl --follow --lines=all --identifier=voxbooth{,-kiosk} >/dev/ttyS0 &
exec </dev/ttyS1 >/dev/ttyS1 2>&1
stty -echo -onlcr
echo "END 0"
while read -r command; do
    bash -c "$command" </dev/null
    echo "END $?"
done
