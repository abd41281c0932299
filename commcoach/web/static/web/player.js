import { fromBase64 } from "./pcm.js";

/** At the audio's own rate, chunks join without a click. */
const RATE = 24_000;
/** Time for the next chunk to arrive before the first has been played. */
const HEAD_START_SECONDS = 0.04;
/** The loudspeaker and the room lag behind, and their tail must not become the user's turn. */
const ECHO_MS = 250;
const UNBLOCK_WITHIN_MS = 500;

/**
 * @typedef {object} PlayerEvents
 * @property {() => void} [onPlaying]
 * @property {() => void} [onEnded]
 * @property {() => void} [onBlocked] The browser wants a tap first, which should call `resume`.
 */

/** Plays a reply's chunks back to back. */
export class Player {
  #events;
  /** @type {AudioContext | undefined} */
  #context;
  /** @type {Set<AudioBufferSourceNode>} */
  #sources = new Set();
  #freeAt = 0;
  #isActive = false;
  #expectsMore = false;
  isPaused = false;

  /** @param {PlayerEvents} [events] */
  constructor(events = {}) {
    this.#events = events;
  }

  /** Call it from a tap, which is what lets a page make sound later. */
  unlock() {
    if (!this.#context) {
      this.#context = new AudioContext({ sampleRate: RATE });
      this.#context.onstatechange = () => this.#watchForBlock();
    }
    if (!this.isPaused) this.#context.resume().catch(() => {}); // Reported as a block.
    return this.#context;
  }

  /** @param {{audio: string, sample_rate: number}} chunk */
  play(chunk) {
    const context = this.unlock();
    const samples = Float32Array.from(fromBase64(chunk.audio), (sample) => sample / 32768);
    const buffer = context.createBuffer(1, samples.length, chunk.sample_rate);
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.onended = () => {
      this.#sources.delete(source);
      this.#endIfDrained();
    };
    if (this.#freeAt <= context.currentTime) {
      this.#freeAt = Math.ceil((context.currentTime + HEAD_START_SECONDS) * RATE) / RATE;
    }
    source.start(this.#freeAt);
    this.#freeAt += buffer.duration;
    this.#sources.add(source);
    this.#expectsMore = true;
    if (!this.#isActive) {
      this.#isActive = true;
      this.#events.onPlaying?.();
      this.#watchForBlock();
    }
  }

  /** No more chunks will come for this reply. */
  finish() {
    this.#expectsMore = false;
    this.#endIfDrained();
  }

  pause() {
    this.isPaused = true;
    this.#context?.suspend();
  }

  resume() {
    this.isPaused = false;
    this.unlock();
    this.#endIfDrained();
  }

  /** Throws away what is left, without `onEnded`. */
  stop() {
    for (const source of this.#sources) {
      source.onended = null;
      source.stop();
    }
    this.#sources.clear();
    this.#freeAt = 0;
    this.#isActive = this.#expectsMore = this.isPaused = false;
  }

  #endIfDrained() {
    const isDrained = () => this.#isActive && !this.#expectsMore && !this.#sources.size;
    if (!isDrained()) return;
    setTimeout(
      () => {
        if (!isDrained()) return;
        this.#isActive = this.isPaused = false;
        this.#events.onEnded?.();
      },
      ECHO_MS + 1000 * (this.#context?.outputLatency || 0),
    );
  }

  #watchForBlock() {
    setTimeout(() => {
      const isBlocked = this.#isActive && !this.isPaused && this.#context?.state !== "running";
      if (isBlocked) this.#events.onBlocked?.();
    }, UNBLOCK_WITHIN_MS);
  }
}
