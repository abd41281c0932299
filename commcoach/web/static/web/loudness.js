/**
 * @typedef {object} LoudnessOptions
 * @property {number} silenceTimeoutMs How long a silence ends a segment.
 * @property {number} vadRmsThreshold The level, from 0 to 1, that counts as speech.
 * @property {number} vadIntervalMs How much audio each level is measured over.
 * @property {number} minSegmentDurationMs Shorter sounds make no segment.
 */

/** Finds segments of speech by their level alone. All times are those of the audio. */
export class Loudness {
  #options;
  #squares = 0;
  #samples = 0;
  #windowMs = 0;
  /** Since the segment's first loud window began, or -1 outside a segment. */
  sinceOnsetMs = -1;
  /** Since the last loud window ended. */
  silentForMs = 0;
  level = 0;

  /** @param {LoudnessOptions} options */
  constructor(options) {
    this.#options = options;
  }

  get isSpeaking() {
    return this.sinceOnsetMs >= 0;
  }

  /**
   * @param {Int16Array} pcm
   * @param {number} ms Its length.
   * @returns {boolean} Whether a silence has just ended a segment.
   */
  push(pcm, ms) {
    for (const sample of pcm) this.#squares += (sample / 32768) ** 2;
    this.#samples += pcm.length;
    this.#windowMs += ms;
    this.silentForMs += ms;
    if (this.isSpeaking) this.sinceOnsetMs += ms;
    if (this.#windowMs < this.#options.vadIntervalMs) return false;
    this.level = Math.sqrt(this.#squares / this.#samples);
    if (this.level >= this.#options.vadRmsThreshold) {
      this.silentForMs = 0;
      if (!this.isSpeaking) this.sinceOnsetMs = this.#windowMs;
    }
    this.#squares = this.#samples = this.#windowMs = 0;
    return this.silentForMs >= this.#options.silenceTimeoutMs && this.end();
  }

  /** Ends the open segment, and says whether it was long enough to count. */
  end() {
    const counts =
      this.isSpeaking && this.sinceOnsetMs - this.silentForMs >= this.#options.minSegmentDurationMs;
    this.sinceOnsetMs = -1;
    this.level = 0;
    return counts;
  }
}
