import os
from types import SimpleNamespace

import pytest

from voxbooth.audio.capture import child as capture_child
from voxbooth.audio.capture.devices import (
    Device,
    MicrophoneError,
    choose,
    hardware_in_use,
    hidden_devices,
    stable_name,
)

USB = Device("USB PnP Sound Device: Audio (hw:2,0)")
LOOP = [Device("Loopback: PCM (hw:0,0)"), Device("Loopback: PCM (hw:0,1)")]
DEVICES = [*LOOP, USB, Device("sysdefault"), Device("default", default=True)]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("usb pnp", USB),
        ("USB PnP Sound Device: Audio (hw:1,0)", USB),
        ("Loopback: PCM", LOOP[0]),
        ("Loopback: PCM (hw:3,1)", LOOP[1]),
        (stable_name(LOOP[1].name), LOOP[1]),
        ("default", DEVICES[-1]),
        (None, DEVICES[-1]),
    ],
)
def test_a_name_finds_its_microphone_whatever_its_card_number(wanted, expected):
    assert choose(wanted, DEVICES) == expected


@pytest.mark.parametrize(
    ("wanted", "devices", "cause"),
    [
        ("Loop", DEVICES, "ambiguous"),
        ("USB", [USB, Device("USB PnP Sound Device: Audio (hw:3,0)", "busy")], "ambiguous"),
        ("1", DEVICES, "unknown"),
        ("hw:0,1", DEVICES, "unknown"),
        ("Yeti", DEVICES, "unknown"),
        ("Yeti", [], "absent"),
        ("USB", [USB._replace(state="busy"), DEVICES[-1]], "busy"),
        (None, [USB._replace(state="forbidden")], "forbidden"),
    ],
)
def test_no_other_microphone_is_taken_instead(wanted, devices, cause):
    with pytest.raises(MicrophoneError) as caught:
        choose(wanted, devices)
    assert caught.value.cause == cause


def test_the_kernel_tells_busy_from_forbidden_and_what_is_behind_an_alias(tmp_path):
    sound = tmp_path / "proc/asound"
    (tmp_path / "dev/snd").mkdir(parents=True)
    cards = ""
    for card, (name, free) in enumerate([("Open", 1), ("USB PnP", 0), ("Locked", 1)]):
        (sound / f"card{card}/pcm0c").mkdir(parents=True)
        (sound / f"card{card}/pcm0c/info").write_text(
            f"card: {card}\ndevice: 0\nname: USB Audio\nsubdevices_avail: {free}\n"
        )
        cards += f" {card} [{name:15}]: USB-Audio - {name} Mic\n{'':22}at usb-1, full speed\n"
        if name != "Locked":
            (tmp_path / f"dev/snd/pcmC{card}D0c").touch()
    (sound / "cards").write_text(cards)
    assert hidden_devices([Device("Open Mic: USB Audio (hw:0,0)")], tmp_path) == [
        Device("USB PnP Mic: Audio (hw:1,0)", "busy"),
        Device("Locked Mic: USB Audio (hw:2,0)", "forbidden"),
    ]

    (tmp_path / "proc/self/fd").mkdir(parents=True)
    assert hardware_in_use(Device("default"), tmp_path) is None
    (tmp_path / "proc/self/fd/5").symlink_to(tmp_path / "dev/snd/pcmC1D0c")
    assert hardware_in_use(Device("default"), tmp_path) == "USB PnP Mic: Audio"


def test_a_drivers_overflow_marks_the_next_block(monkeypatch):
    sent = []
    monkeypatch.setattr(capture_child, "LATE_S", 1000)
    sender = capture_child.Sender()
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda descriptor, data: sent.append(data) or len(data))
        for overflowed in (False, True, False):
            sender(b"\0" * 8, 2, None, SimpleNamespace(input_overflow=overflowed))
    assert [capture_child.HEADER.unpack_from(data)[3] > 0 for data in sent] == [False, True, False]
