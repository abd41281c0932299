import { samplesFromBase64 } from "./pcm.js";

/** Time for the next chunk to arrive before the first has been played. */
const HEAD_START_SECONDS = 0.03;

/** Plays a reply's chunks back to back. */
export class Player {
  #context;
  #onChange;
  /** @type {Set<AudioBufferSourceNode>} */
  #sources = new Set();
  #freeAt = 0;

  /**
   * @param {AudioContext} context
   * @param {() => void} onChange Called when `isPlaying` may have changed.
   */
  constructor(context, onChange) {
    this.#context = context;
    this.#onChange = onChange;
  }

  get isPlaying() {
    return this.#sources.size > 0;
  }

  /** @param {{audio: string, sample_rate: number}} chunk */
  play(chunk) {
    const samples = samplesFromBase64(chunk.audio);
    const buffer = this.#context.createBuffer(1, samples.length, chunk.sample_rate);
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    source.onended = () => {
      this.#sources.delete(source);
      this.#onChange();
    };
    if (this.#freeAt <= this.#context.currentTime) {
      this.#freeAt = this.#context.currentTime + HEAD_START_SECONDS;
    }
    source.start(this.#freeAt);
    this.#freeAt += buffer.duration;
    this.#sources.add(source);
    this.#onChange();
  }

  stop() {
    for (const source of this.#sources) source.stop();
    this.#sources.clear();
    this.#freeAt = 0;
    this.#onChange();
  }
}
