/** Runs on the audio thread, and posts the microphone's signal as chunks of 16-bit PCM. */
class CaptureProcessor extends AudioWorkletProcessor {
  /** @param {{processorOptions: {chunkSamples: number}}} options */
  constructor({ processorOptions }) {
    super();
    this.chunk = new Int16Array(processorOptions.chunkSamples);
    this.filled = 0;
    this.port.onmessage = () => this.post(true);
  }

  /** @param {Float32Array[][]} inputs */
  process([[samples = new Float32Array()]]) {
    for (const sample of samples) {
      this.chunk[this.filled++] = Math.round(Math.max(-1, Math.min(1, sample)) * 32767);
      if (this.filled === this.chunk.length) this.post(false);
    }
    return true;
  }

  /** @param {boolean} flushed */
  post(flushed) {
    const pcm = this.chunk.slice(0, this.filled);
    this.filled = 0;
    this.port.postMessage({ pcm, flushed }, [pcm.buffer]);
  }
}

registerProcessor("capture", CaptureProcessor);
