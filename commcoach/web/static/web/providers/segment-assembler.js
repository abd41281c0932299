/** Joins what the browser's recogniser says, across its restarts, into one turn's text. */
export class SegmentAssembler {
  /** @type {string[]} */
  #earlierRuns = [];
  /** @type {string[]} */
  #thisRun = [];

  get text() {
    const parts = [...this.#earlierRuns, ...this.#thisRun];
    return parts
      .filter((part, index) => !replaces(parts[index + 1] ?? "", part))
      .map((part) => part.trim())
      .join(" ");
  }

  /** @param {string[]} results All of the current run's, finished or not. */
  update(results) {
    // A run's first result goes on from the run before.
    this.#thisRun = results.filter((r) => r.trim()).map((r, index) => (index ? r : ` ${r}`));
  }

  /** The browser forgets a run when it ends, even the words that it had not finished. */
  endRun() {
    this.#earlierRuns.push(...this.#thisRun.splice(0));
  }

  take() {
    const text = this.text;
    this.#earlierRuns = [];
    this.#thisRun = [];
    return text;
  }
}

/**
 * Chrome on Android sends a sentence again and again: the same, longer, or with words corrected.
 * Elsewhere, a result that only goes on from the last begins with a space.
 * @param {string} later
 * @param {string} earlier
 */
function replaces(later, earlier) {
  const [now, before] = [later, earlier].map(wordsOf);
  if (before.every((word, index) => word === now[index])) return true;
  const kept = before.filter((word, i) => now.slice(Math.max(0, i - 1), i + 2).includes(word));
  return !later.startsWith(" ") && kept.length > before.length / 2;
}

/** @param {string} text */
function wordsOf(text) {
  const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(text);
  return [...segments].filter((one) => one.isWordLike).map((one) => one.segment.toLowerCase());
}
