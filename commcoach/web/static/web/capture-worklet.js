/** Runs on the audio thread, and posts the microphone's signal as blocks of 16-bit PCM. */
class CaptureProcessor extends AudioWorkletProcessor {
  #block = new Int16Array(Math.round(sampleRate / 50));
  #filled = 0;

  /** @param {Float32Array[][]} inputs */
  process([[samples = new Float32Array()]]) {
    for (const sample of samples) {
      this.#block[this.#filled++] = Math.round(Math.max(-1, Math.min(1, sample)) * 32767);
      if (this.#filled === this.#block.length) {
        this.port.postMessage({ block: this.#block, time: currentTime });
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", CaptureProcessor);
