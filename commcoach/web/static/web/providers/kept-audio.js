import { LOOK_BACK, OverlapDetector, voiceLevel } from "../overlap-detector.js";

/** All lengths are in blocks of 20 ms. */
const LEAD_IN = 25;
/** The lead-in would hold the coach's words, and they would be taken for the user's. */
const LEAD_IN_WITH_ECHO = 8;
/** Someone who spoke this shortly before the coach began has not finished. */
const JUST_BEFORE = 12;
/** A sound that is back this soon after each of so many false alarms is the room's. */
const AT_ONCE = 25;
const MOST_QUICK_ALARMS = 3;

/** The microphone's audio while the coach speaks. It stays here, unless it holds a voice. */
export class KeptAudio {
  #detector = new OverlapDetector();
  #onGap;
  /** @type {Int16Array[] | undefined} */
  #blocks;
  #watched = 0;
  #hasGap = false;
  #quickAlarms = 0;

  /** @param {() => void} onGap Audio is missing between what was sent and what will be. */
  constructor(onGap) {
    this.#onGap = onGap;
  }

  get hasEcho() {
    return this.#detector.hasEcho;
  }

  /** @param {boolean} isResumed After a false alarm, rather than at a reply's start. */
  begin(isResumed) {
    this.#blocks = [];
    this.#watched = 0;
    this.#hasGap = false;
    if (isResumed) return;
    this.#quickAlarms = 0;
    this.#detector.forgetTheRoom();
  }

  /**
   * Takes every block, also those that are sent, to learn the room.
   * @param {Int16Array} block
   * @param {number} played The loudspeaker's level meanwhile.
   * @returns {boolean} Whether someone seems to be speaking over the coach.
   */
  push(block, played) {
    this.#detector.push(voiceLevel(block, 32768), played);
    if (!this.#blocks) return false;
    this.#watched++;
    if (this.#blocks.push(block) > LOOK_BACK + LEAD_IN) this.#drop(1);
    if (!this.#detector.voiceBegan(this.#watched + JUST_BEFORE)) return false;
    this.#quickAlarms = this.#watched < AT_ONCE ? this.#quickAlarms + 1 : 0;
    if (this.#quickAlarms > MOST_QUICK_ALARMS) this.#detector.ignoreTheLatest();
    return true;
  }

  /** Ends the keeping, and returns the blocks from shortly before the voice, if there is one. */
  take() {
    const began =
      this.#detector.voiceBegan(this.#watched + JUST_BEFORE) ||
      this.#detector.voiceBegan(JUST_BEFORE, 1);
    return this.#end(began && began + (this.hasEcho ? LEAD_IN_WITH_ECHO : LEAD_IN));
  }

  discard() {
    this.#end(0);
  }

  /** @param {number} wanted */
  #end(wanted) {
    const blocks = this.#blocks ?? [];
    if (this.#blocks && (!wanted || wanted < blocks.length)) this.#drop(blocks.length - wanted);
    this.#blocks = undefined;
    return blocks;
  }

  /** @param {number} count */
  #drop(count) {
    this.#blocks?.splice(0, count);
    if (!this.#hasGap) this.#onGap();
    this.#hasGap = true;
  }
}
