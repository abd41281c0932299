/** An error with a code that a page can translate into advice. */
export class Problem extends Error {
  /** @type {Blob | undefined} Speech that was not recognised, and can still be uploaded. */
  recording;

  /**
   * @param {string} code
   * @param {string} [message]
   */
  constructor(code, message = "") {
    super(message);
    this.code = code;
  }
}
