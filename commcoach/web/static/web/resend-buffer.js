/** @typedef {{type: "audio", seq: number, chunk: string, overlap?: object} | {type: "commit", reason: string}} Frame */

/** What the server may still need: the chunks above `settled`, with their commits in place. */
export class ResendBuffer {
  /** @type {{seq: number, seconds: number, frame: Frame}[]} */
  #entries = [];
  #seq = 0;
  #sent = 0;

  get chunks() {
    return this.#entries.flatMap(({ frame }) => (frame.type === "audio" ? [frame.chunk] : []));
  }

  get seconds() {
    return this.#entries.reduce((sum, entry) => sum + entry.seconds, 0);
  }

  get hasUnsent() {
    return this.#sent < this.#entries.length;
  }

  /**
   * @param {string} chunk
   * @param {number} seconds
   * @param {object} [overlap]
   */
  addAudio(chunk, seconds, overlap) {
    const seq = ++this.#seq;
    this.#entries.push({
      seq,
      seconds,
      frame: { type: "audio", seq, chunk, ...(overlap && { overlap }) },
    });
  }

  /** @param {string} reason */
  addCommit(reason) {
    this.#entries.push({ seq: this.#seq, seconds: 0, frame: { type: "commit", reason } });
  }

  /** @param {number} settled */
  settle(settled) {
    const before = this.#entries.length;
    this.#entries = this.#entries.filter((entry) => entry.seq > settled);
    this.#sent = Math.max(0, this.#sent - (before - this.#entries.length));
  }

  /** A new socket gets everything again. */
  rewind() {
    this.#sent = 0;
  }

  /**
   * The frames to send now. More follow as earlier ones settle.
   * @param {number} windowSeconds The most audio that the server may hold unsettled.
   */
  takeUnsent(windowSeconds) {
    let seconds = 0;
    const fitting = this.#entries.filter((entry) => {
      seconds += entry.seconds;
      return seconds <= windowSeconds;
    });
    const frames = fitting.slice(this.#sent).map((entry) => entry.frame);
    this.#sent = Math.max(this.#sent, fitting.length);
    return frames;
  }
}
