/**
 * @typedef {import("./problem.js").Problem} Problem
 * @typedef {{id: string, text: string, isStored: boolean, silentMs?: number}} Final
 *
 * @typedef {object} ProviderEvents A provider reports, and never changes the state itself.
 * @property {(text: string) => void} onInterim
 * @property {(final: Final) => void} onFinal
 * @property {() => void} onVoice Someone seems to be speaking over the coach.
 * @property {() => void} onFalseAlarm That was no turn.
 * @property {(problem: Problem) => void} onFailed The provider has stopped.
 *
 * @typedef {object} Situation
 * @property {boolean} isWatching Keep the audio, unsent, and report a voice.
 * @property {"voice" | "tap"} [pausedBy]
 * @property {boolean} waitsUntilDone
 *
 * @typedef {object} Provider
 * @property {boolean} canWatch
 * @property {() => Promise<void>} start
 * @property {(isHearing: boolean, situation: Situation) => void} setHearing Turning it off ends the open turn.
 * @property {() => Promise<void>} finish The user says that they are done.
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
  /** @type {Situation["pausedBy"]} While interrupted: the coach was only paused, and can go on. */
  pausedBy;
  interruptsByVoice = true;
  waitsUntilDone = false;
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

  get isWatching() {
    const may = this.interruptsByVoice && !!this.#provider?.canWatch;
    return may && !this.muted && this.state === "botSpeaking";
  }

  /** Also while the coach yields: people say "wait" as they reach for the button. */
  get canInterrupt() {
    return this.state === "botSpeaking" || this.pausedBy === "voice";
  }

  get canResume() {
    return this.pausedBy !== undefined;
  }

  /** @param {string} providerName */
  async start(providerName) {
    if (this.#provider) return;
    const provider = this.#around.newProvider(providerName, {
      onInterim: (text) => this.#show(text),
      onFinal: (final) => this.#deliver(final),
      onVoice: () => this.#provider === provider && this.isWatching && this.#pause("voice"),
      onFalseAlarm: () => this.#provider === provider && this.#resumeIfYielding(),
      onFailed: (problem) => {
        if (this.#provider === provider) this.#release();
        this.#show("");
        this.#around.onProblem(problem);
      },
    });
    this.#provider = provider;
    this.providerName = providerName;
    this.#enter(this.state === "idle" ? "listening" : this.state, this.pausedBy);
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
    this.#enter(this.state, this.pausedBy);
    if (muted) this.#resumeIfYielding();
  }

  /** @param {{interruptsByVoice?: boolean, waitsUntilDone?: boolean}} preferences */
  prefer(preferences) {
    Object.assign(this, preferences);
    this.#enter(this.state, this.pausedBy);
  }

  async finish() {
    await this.#provider?.finish();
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
    if (this.state === "botSpeaking") this.#pause("tap");
  }

  resume() {
    if (!this.canResume) return;
    this.#enter("botSpeaking");
    this.#around.playback.resume();
  }

  /** A new message makes the rest of the coach's answer stale. */
  userMovedOn() {
    if (this.#coachIsOn) this.#around.playback.stop();
    this.ttsEnded();
  }

  get #coachIsOn() {
    return this.state === "botSpeaking" || this.canResume;
  }

  /** @param {Situation["pausedBy"]} cause */
  #pause(cause) {
    this.#around.playback.pause();
    this.#enter("interrupted", cause);
  }

  #resumeIfYielding() {
    if (this.pausedBy === "voice") this.resume();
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
    this.#enter(this.#coachIsOn ? this.state : "idle", this.pausedBy);
    this.#resumeIfYielding();
  }

  /**
   * @param {Controller["state"]} state
   * @param {Situation["pausedBy"]} [pausedBy]
   */
  #enter(state, pausedBy) {
    this.pausedBy = pausedBy;
    this.state = state;
    if (state === "botSpeaking") this.liveTranscript = "";
    const { isWatching, waitsUntilDone } = this;
    this.#provider?.setHearing(this.isHearing, { isWatching, pausedBy, waitsUntilDone });
    this.#around.onChange();
  }
}
