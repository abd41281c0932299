/** @param {Int16Array} pcm */
export function toBase64(pcm) {
  const bytes = new Uint8Array(pcm.buffer, pcm.byteOffset, pcm.byteLength);
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} base64 */
export function fromBase64(base64) {
  return new Int16Array(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
}

/** @param {Int16Array[]} parts */
export function joined(parts) {
  const whole = new Int16Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/**
 * @param {Int16Array<ArrayBuffer>} pcm Mono.
 * @param {number} rate
 */
export function toWav(pcm, rate) {
  const format = [
    Uint32Array.of(16),
    Uint16Array.of(1, 1),
    Uint32Array.of(rate, rate * 2),
    Uint16Array.of(2, 16),
  ];
  const data = ["data", Uint32Array.of(pcm.byteLength), pcm];
  return new Blob(["RIFF", Uint32Array.of(36 + pcm.byteLength), "WAVEfmt ", ...format, ...data]);
}
