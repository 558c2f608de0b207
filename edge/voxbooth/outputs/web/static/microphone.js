// Opens this device's microphone, and checks the room and the level. No sound leaves the page from here.
const PROCESSING = {
  echoCancellation: "echo_cancellation",
  noiseSuppression: "noise_suppression",
  autoGainControl: "automatic_gain",
  voiceIsolation: "voice_isolation",
};
// These limits were set by hand. A block lasts 64 ms.
const ROOM_BLOCKS = 24;
const VOICE_BLOCKS = 16;
const PATIENCE_BLOCKS = 160;
const OVER_ROOM_DB = 10;
const PAUSE_BLOCKS = 10;
const LEAST_SNR_DB = 22;
const MOST_CLIPPED_BLOCKS = 3;

/** Returns what to say of an error of `openMicrophone`: refused, missing or insecure. */
export const causeOf = (error) => ({ NotAllowedError: "refused", SecurityError: "insecure", TypeError: "insecure", ReferenceError: "insecure" })[error.name] ?? "missing";

/** Calls `hear` with each block of samples, and `lose` if the microphone stops by itself. */
export async function openMicrophone(hear, lose) {
  // Made before the first await, since Safari starts a context only during a touch.
  const context = new AudioContext();
  let track;
  const close = () => {
    context.onstatechange = null;
    track?.stop();
    if (context.state !== "closed") context.close();
  };
  try {
    // Plain `false`, since some Safaris refuse `{exact: false}`.
    const unprocessed = Object.fromEntries(Object.keys(PROCESSING).map((name) => [name, false]));
    const stream = await navigator.mediaDevices.getUserMedia({ audio: unprocessed });
    [track] = stream.getAudioTracks();
    await context.audioWorklet.addModule("/static/samples.js");
    // The first channel alone. A mix of two microphones would colour the voice.
    const node = new AudioWorkletNode(context, "samples", { channelCount: 1, channelCountMode: "explicit", channelInterpretation: "discrete" });
    node.port.onmessage = ({ data }) => track.readyState === "live" && hear(data);
    context.createMediaStreamSource(stream).connect(node).connect(context.destination);
    await context.resume();
  } catch (error) {
    close();
    throw error;
  }
  track.onmute = track.onended = lose;
  context.onstatechange = () => context.state === "running" || lose();
  const applied = track.getSettings();
  const processing = Object.keys(PROCESSING).filter((name) => applied[name]).map((name) => PROCESSING[name]);
  return { close, description: { rate_hz: context.sampleRate, name: track.label.slice(0, 80), processing } };
}

const levelDb = (block) => 10 * Math.log10(block.reduce((sum, sample) => sum + sample * sample, 0) / block.length / 2 ** 30 + 1e-10);
const quantile = (values, share) => [...values].sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];

/**
 * Listens to the room, and then to the visitor counting. Give each block to `next`. It yields the phase and the
 * level from 0 to 1, and returns what is wrong, if anything: noisy, loud or silent.
 */
export function* soundCheck() {
  const room = [];
  while (room.length < ROOM_BLOCKS) room.push(levelDb(yield { phase: "room", level: 0 }));
  const roomDb = quantile(room, 0.3);
  const voice = [];
  let [clipped, quiet, level] = [0, 0, 0];
  for (let heard = 0; heard < PATIENCE_BLOCKS && (voice.length < VOICE_BLOCKS || quiet < PAUSE_BLOCKS); heard++) {
    const block = yield { phase: "count", level };
    const blockDb = levelDb(block);
    const isVoice = blockDb > roomDb + OVER_ROOM_DB;
    if (isVoice) voice.push(blockDb);
    quiet = isVoice ? 0 : quiet + 1;
    clipped += block.some((sample) => Math.abs(sample) >= 32700);
    level = Math.min(1, Math.max(0, 1 - blockDb / Math.min(roomDb, -20)));
  }
  if (clipped > MOST_CLIPPED_BLOCKS) return "loud";
  if (voice.length < VOICE_BLOCKS / 2) return roomDb > -45 ? "noisy" : "silent";
  return quantile(voice, 0.8) - roomDb < LEAST_SNR_DB ? "noisy" : null;
}
