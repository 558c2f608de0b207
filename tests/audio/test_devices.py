import os
from itertools import islice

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


@pytest.mark.parametrize(
    ("card", "stream", "name"),
    [
        ("USB2.0 Device", "USB Audio", "USB2.0 Device: Audio"),
        ("Generic USB2.0 Mic", "USB Audio", "Generic USB2.0 Mic: Audio"),
        ("USB Audio Device", "USB Audio", "USB Audio Device: -"),
        ("USB Audio Device", "USB Audio #1", "USB Audio Device: #1"),
        ("US-2x2", "USB Audio", "US-2x2: USB Audio"),
        ("Loopback", "Loopback PCM", "Loopback: PCM"),
        ("Intel ICH5", "Intel ICH5 - MIC ADC", "Intel ICH5: MIC ADC"),
        ("Studio", "Studio : In", "Studio: In"),
    ],
)
def test_a_busy_card_has_the_name_that_portaudio_gives_it_when_free(tmp_path, card, stream, name):
    sound = tmp_path / "proc/asound"
    (sound / "card0/pcm0c").mkdir(parents=True)
    (sound / "card0/pcm0c/info").write_text(
        f"card: 0\ndevice: 0\nname: {stream}\nsubdevices_avail: 0\n"
    )
    (sound / "cards").write_text(f" 0 [Device         ]: USB-Audio - {card}\n")
    (tmp_path / "dev/snd").mkdir(parents=True)
    (tmp_path / "dev/snd/pcmC0D0c").touch()
    assert hidden_devices([], tmp_path) == [Device(f"{name} (hw:0,0)", "busy")]


@pytest.mark.parametrize("card_speed", [0.999, 1, 1.001])
def test_each_block_is_read_just_after_the_card_has_it(monkeypatch, card_speed):
    class Card:
        """On a clock that only sleeping moves. It reports a few frames more than each period."""

        now_s, taken, sleeps = 0.0, 0, 0
        period_s = capture_child.BLOCK_S / card_speed

        def monotonic(self):
            return self.now_s

        def sleep(self, duration_s):
            self.now_s += duration_s + 0.0002
            self.sleeps += 1

        @property
        def read_available(self):
            periods = int(self.now_s / self.period_s)
            return 3072 * periods + 48 * (periods % 3) - self.taken

        def read(self, frames):
            assert frames <= self.read_available, "PortAudio would wait for a period too many"
            self.taken += frames
            return self.now_s - self.taken / 3072 * self.period_s, False

    monkeypatch.setattr(capture_child, "time", card := Card())
    waits_s = [wait_s for wait_s, _ in islice(capture_child.read_blocks(card, 3072), 2000)]
    assert max(waits_s) < 0.005
    assert card.sleeps < 1.5 * len(waits_s)


def test_a_drivers_overflow_marks_the_next_block(monkeypatch):
    sent = []
    monkeypatch.setattr(capture_child, "LATE_S", 1000)
    sender = capture_child.Sender()
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda descriptor, data: sent.append(data) or len(data))
        for overflowed in (False, True, False):
            sender.send(b"\0" * 8, overflowed)
    assert [capture_child.HEADER.unpack_from(data)[3] > 0 for data in sent] == [False, True, False]
