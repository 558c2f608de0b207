// An AudioWorklet that passes the microphone's samples on uncompressed, as 16-bit blocks of 64 ms.
const BLOCK_S = 0.064;

registerProcessor("samples", class extends AudioWorkletProcessor {
  block = new Int16Array(Math.round(sampleRate * BLOCK_S));
  filled = 0;

  process([[channel = []]]) {
    for (const sample of channel) {
      this.block[this.filled++] = Math.max(-32768, Math.min(32767, Math.round(sample * 32768)));
      if (this.filled === this.block.length) {
        this.port.postMessage(this.block);
        this.filled = 0;
      }
    }
    return true;
  }
});
