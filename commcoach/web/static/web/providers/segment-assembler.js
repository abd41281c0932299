/** Joins what the browser's recogniser says, across its restarts, into one turn's text. */
export class SegmentAssembler {
  #earlierRuns = "";
  #thisRun = "";

  get text() {
    return `${this.#earlierRuns} ${this.#thisRun}`.trim();
  }

  /** @param {string[]} results All of the current run's, finished or not. */
  update(results) {
    const parts = results.map((result) => result.trim()).filter(Boolean);
    // Chrome on Android repeats the earlier words at the start of each result.
    const isRepeated = (/** @type {string} */ part, /** @type {number} */ index) =>
      parts[index + 1]?.startsWith(`${part} `);
    this.#thisRun = parts.filter((part, index) => !isRepeated(part, index)).join(" ");
  }

  /** The browser forgets a run when it ends, even the words that it had not finished. */
  endRun() {
    this.#earlierRuns = this.text;
    this.#thisRun = "";
  }

  take() {
    const text = this.text;
    this.#earlierRuns = this.#thisRun = "";
    return text;
  }
}
