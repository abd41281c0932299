/**
 * @typedef {import("./problem.js").Problem} Problem
 * @typedef {{id: string, text: string, isStored: boolean}} Final
 *
 * @typedef {object} ProviderEvents A provider reports, and never changes the state itself.
 * @property {(text: string) => void} onInterim
 * @property {(final: Final) => void} onFinal
 * @property {(problem: Problem) => void} onFailed The provider has stopped.
 *
 * @typedef {object} Provider
 * @property {() => Promise<void>} start
 * @property {(isHearing: boolean) => void} setHearing Turning it off ends the open turn.
 * @property {() => Promise<void>} sentenceEnd Resolves when nobody is in mid-sentence.
 * @property {() => Promise<void>} stop Resolves when all that was said has been delivered.
 *
 * @typedef {object} Surroundings
 * @property {(name: string, events: ProviderEvents) => Provider} newProvider
 * @property {{pause: () => void, resume: () => void, stop: () => void}} playback
 * @property {(final: Final) => void} onMessage
 * @property {(problem: Problem) => void} onProblem
 * @property {() => void} onChange
 */

/** Owns the state of the conversation, and so decides when the user is heard. */
export class Controller {
  /** @type {"idle" | "listening" | "botSpeaking" | "interrupted"} */
  state = "idle";
  muted = false;
  /** While interrupted: the coach was only paused, and can go on. */
  canResume = false;
  liveTranscript = "";
  providerName = "";
  #around;
  /** @type {Provider | undefined} */
  #provider;

  /** @param {Surroundings} around */
  constructor(around) {
    this.#around = around;
  }

  get isMicOn() {
    return this.#provider !== undefined;
  }

  get isHearing() {
    return this.isMicOn && !this.muted && this.state !== "botSpeaking";
  }

  /** @param {string} providerName */
  async start(providerName) {
    if (this.#provider) return;
    const provider = this.#around.newProvider(providerName, {
      onInterim: (text) => this.#show(text),
      onFinal: (final) => this.#deliver(final),
      onFailed: (problem) => {
        if (this.#provider === provider) this.#release();
        this.#show("");
        this.#around.onProblem(problem);
      },
    });
    this.#provider = provider;
    this.providerName = providerName;
    this.#enter(this.state === "idle" ? "listening" : this.state, this.canResume);
    await provider.start();
  }

  async stop() {
    const provider = this.#provider;
    this.#release();
    await provider?.stop();
    if (!this.isMicOn) this.#show("");
  }

  /**
   * The old provider keeps the sentence that it has begun.
   * @param {string} providerName
   */
  async switchTo(providerName) {
    const old = this.#provider;
    await old?.sentenceEnd();
    if (!old || this.#provider !== old) return;
    this.#provider = undefined;
    this.#show("");
    await Promise.all([old.stop(), this.start(providerName)]);
  }

  /** @param {boolean} muted */
  setMuted(muted) {
    this.muted = muted;
    this.#enter(this.state, this.canResume);
  }

  ttsPlaying() {
    this.#enter("botSpeaking");
  }

  ttsEnded() {
    this.#enter(this.isMicOn ? "listening" : "idle");
  }

  interrupt() {
    this.#around.playback.stop();
    this.#enter(this.isMicOn ? "interrupted" : "idle");
  }

  pause() {
    if (this.state !== "botSpeaking") return;
    this.#around.playback.pause();
    this.#enter("interrupted", true);
  }

  resume() {
    if (!this.canResume) return;
    this.#enter("botSpeaking");
    this.#around.playback.resume();
  }

  /** A new message makes the rest of a paused answer stale. */
  userMovedOn() {
    if (this.state !== "interrupted") return;
    if (this.canResume) this.#around.playback.stop();
    this.ttsEnded();
  }

  /** @param {Final} final */
  #deliver(final) {
    this.#show("");
    this.userMovedOn();
    this.#around.onMessage(final);
  }

  /** @param {string} text */
  #show(text) {
    this.liveTranscript = this.state === "botSpeaking" ? "" : text;
    this.#around.onChange();
  }

  #release() {
    this.#provider = undefined;
    this.muted = false;
    const coachIsOn = this.state === "botSpeaking" || this.canResume;
    this.#enter(coachIsOn ? this.state : "idle", this.canResume);
  }

  /**
   * @param {Controller["state"]} state
   * @param {boolean} [canResume]
   */
  #enter(state, canResume = false) {
    this.canResume = canResume;
    this.state = state;
    this.#provider?.setHearing(this.isHearing);
    this.#around.onChange();
  }
}
