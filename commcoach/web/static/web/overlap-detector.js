/** All lengths are in frames of 20 ms. */
const LONGEST_DELAY = 24;
const REMEMBERED = 250;
/** How many frames of the reply an echo is judged by, at least and at most. */
const FEWEST_RATIOS = 14;
const MOST_RATIOS = 150;
/** With fewer, two delays a syllable apart look alike. */
const RATIOS_FOR_A_DELAY = 50;
/** A voice is this many frames in a stretch of that many. */
const VOICED = 5;
const STRETCH = 10;
const LONGEST_GAP = 20;
export const LOOK_BACK = 100;

const AUDIBLE = 0.02;
const USUAL_LEVEL = 0.1;
const QUIETEST_VOICE = 0.002;
const ABOVE_NOISE = 3;
const ABOVE_ECHO = 2;
const UNKNOWN_GAIN = 0.6;
/** What is left of a sound in the room after one frame. */
const DECAY = 0.7;

/**
 * Tells a voice from the coach's own echo, by comparing the microphone's level with the
 * loudspeaker's. It may err towards a voice, since the server has the last word.
 */
export class OverlapDetector {
  /** @type {number[]} */
  #heard = [];
  /** @type {number[]} */
  #played = [];
  /** @type {number[][]} For each possible delay, what was heard over what was played. */
  #ratios = Array.from({ length: LONGEST_DELAY + 1 }, () => []);
  /** @type {{delay?: number, gain: number} | undefined} */
  #echo;
  #frames = 0;
  #noise = 0;
  #background = 0;

  /** Whether the loudspeaker may be heard in the microphone. */
  get hasEcho() {
    return (this.#echo?.gain ?? UNKNOWN_GAIN) * USUAL_LEVEL > Math.max(QUIETEST_VOICE, this.#noise);
  }

  /**
   * @param {number} heard The microphone's `voiceLevel`.
   * @param {number} played The loudspeaker's, at the same time.
   */
  push(heard, played) {
    keep(this.#heard, heard, REMEMBERED);
    keep(this.#played, played, REMEMBERED);
    for (const [delay, ratios] of this.#ratios.entries()) {
      const earlier = this.#played.at(-1 - delay) ?? 0;
      if (earlier > AUDIBLE) keep(ratios, heard / earlier, MOST_RATIOS);
    }
    if (this.#frames++ % VOICED === 0) this.#learn();
  }

  /**
   * How many frames ago a voice began, or 0 if there was none.
   * @param {number} within Only a voice in this many of the latest frames counts.
   * @param {number} [voiced] Fewer frames make do with a voice's very beginning.
   */
  voiceBegan(within, voiced = VOICED) {
    const count = Math.min(LOOK_BACK, this.#heard.length);
    const least = Math.max(QUIETEST_VOICE, ABOVE_NOISE * this.#noise, this.#background);
    const ages = Array.from({ length: count }, (_, index) => index + 1).filter(
      (age) => this.#at(this.#heard, age) > Math.max(least, ABOVE_ECHO * this.#echoAt(age)),
    );
    const recent = ages.filter((age) => age <= within);
    const found = recent.findIndex((age, index) => recent[index + voiced - 1] < age + STRETCH);
    if (found < 0) return 0;
    const gap = ages.findIndex((age, i) => i >= found && !(ages[i + 1] - age <= LONGEST_GAP));
    return ages[gap];
  }

  /** What keeps coming back is the room, so only something louder counts from now on. */
  ignoreTheLatest() {
    this.#background = Math.max(this.#background, ...this.#heard.slice(-STRETCH));
  }

  forgetTheRoom() {
    this.#background = 0;
  }

  /**
   * At the true delay, the microphone is never much below the echo. At any other it often is, and
   * the user's voice only adds to it. So the delay is the one whose low ratios are the highest.
   */
  #learn() {
    this.#noise = quantile(this.#heard, 0.1);
    const count = Math.min(...this.#ratios.map((ratios) => ratios.length));
    if (count < FEWEST_RATIOS) return;
    const gains = this.#ratios.map((ratios) => quantile(ratios, 0.25));
    const gain = Math.max(...gains);
    this.#echo = { gain, delay: count < RATIOS_FOR_A_DELAY ? undefined : gains.indexOf(gain) };
  }

  /** @param {number} age */
  #echoAt(age) {
    const { delay, gain = UNKNOWN_GAIN } = this.#echo ?? {};
    if (delay === undefined)
      return gain * Math.max(...this.#played.slice(-age - LONGEST_DELAY, -age), 0);
    let loudest = 0;
    for (let late = -1; late <= STRETCH; late++) {
      const level = this.#at(this.#played, Math.max(1, age + delay + late));
      loudest = Math.max(loudest, level * DECAY ** Math.max(0, late - 1));
    }
    return gain * loudest;
  }

  /**
   * @param {number[]} levels
   * @param {number} age 1 is the latest.
   */
  #at(levels, age) {
    return levels.at(-age) ?? 0;
  }
}

/**
 * The level below about 1 kHz, where a voice is strong and breath, hiss and clatter are weak.
 * @param {ArrayLike<number>} samples One frame.
 * @param {number} [fullScale]
 */
export function voiceLevel(samples, fullScale = 1) {
  const groups = 40;
  const size = Math.floor(samples.length / groups);
  let squares = 0;
  for (let group = 0; group < groups && size; group++) {
    let sum = 0;
    for (let index = 0; index < size; index++) sum += samples[group * size + index];
    squares += (sum / size) ** 2;
  }
  return Math.sqrt(squares / groups) / fullScale;
}

/**
 * @param {number[]} values
 * @param {number} value
 * @param {number} most
 */
function keep(values, value, most) {
  if (values.push(value) > most) values.shift();
}

/**
 * @param {number[]} values
 * @param {number} share
 */
function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.floor(share * values.length)];
}
