import { Problem } from "../problem.js";
import { SegmentAssembler } from "./segment-assembler.js";

const RESTART_DELAY_MS = 300;
const SILENCE_TIMEOUT_MS = 1000;
/** @type {Record<string, string>} */
const FATAL_ERRORS = {
  "not-allowed": "microphone_denied",
  "audio-capture": "microphone_missing",
  "service-not-allowed": "browser_speech_failed",
  "language-not-supported": "browser_speech_failed",
  network: "browser_speech_failed",
};

/** The browser's own recognition. Phones end it every few seconds, so it is restarted. */
export class BrowserSpeech {
  #events;
  #context;
  #assembler = new SegmentAssembler();
  /** @type {SpeechRecognition | undefined} */
  #recognition;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #silence;
  /** @type {(() => void)[]} */
  #awaitingSentenceEnd = [];
  #isStarted = false;
  #isHearing = false;
  /** It would take the coach's words for the user's, and gives us no audio to tell them apart. */
  canWatch = false;

  /**
   * @param {import("../controller.js").ProviderEvents} events
   * @param {{language: string, log: (tag: string, info: string) => void}} context
   */
  constructor(events, context) {
    this.#events = events;
    this.#context = context;
  }

  async start() {
    this.#isStarted = true;
    if (!globalThis.isSecureContext) this.#fail("insecure");
    else this.#listen();
  }

  /** @param {boolean} isHearing */
  setHearing(isHearing) {
    if (this.#isHearing && !isHearing) this.#collectLastWords();
    this.#isHearing = isHearing;
    this.#listen();
  }

  /** @returns {Promise<void>} */
  async sentenceEnd() {
    if (this.#assembler.text)
      await new Promise((resolve) => this.#awaitingSentenceEnd.push(() => resolve(0)));
  }

  async finish() {
    await this.#collectLastWords();
  }

  async stop() {
    this.#isStarted = false;
    await this.#collectLastWords();
  }

  /** `stop` ends the recording at once, but still delivers the words that are on their way. */
  async #collectLastWords() {
    const recognition = this.#recognition;
    if (!recognition) return this.#endTurn();
    const ended = new Promise((resolve) => this.#awaitingSentenceEnd.push(() => resolve(0)));
    recognition.onend = () => this.#endTurnAfter(0);
    this.#endTurnAfter(SILENCE_TIMEOUT_MS);
    recognition.stop();
    await ended;
  }

  #listen() {
    if (!this.#isStarted || !this.#isHearing || this.#recognition) return;
    const Recognition = globalThis.SpeechRecognition ?? globalThis.webkitSpeechRecognition;
    if (!Recognition) return this.#fail("browser_speech_failed");
    const recognition = new Recognition();
    this.#recognition = recognition;
    recognition.continuous = recognition.interimResults = true;
    if (this.#context.language !== "auto")
      recognition.lang = this.#context.language.replace("_", "-");
    recognition.onresult = ({ results }) => {
      this.#assembler.update(Array.from(results, (result) => result[0].transcript));
      this.#context.log("STT-INTERIM", this.#assembler.text);
      this.#events.onInterim(this.#assembler.text);
      this.#endTurnAfter(SILENCE_TIMEOUT_MS);
    };
    recognition.onerror = ({ error }) => {
      this.#context.log("STT-ERR", error);
      if (error in FATAL_ERRORS) this.#fail(FATAL_ERRORS[error], error);
    };
    recognition.onend = () => {
      this.#context.log("STT-CLOSE", "restarting");
      this.#recognition = undefined;
      this.#assembler.endRun();
      // The gap is the browser's silence, not the user's.
      if (this.#assembler.text) this.#endTurnAfter(RESTART_DELAY_MS + SILENCE_TIMEOUT_MS);
      setTimeout(() => this.#listen(), RESTART_DELAY_MS);
    };
    recognition.start();
    this.#context.log("STT-OPEN", "browserSpeech");
  }

  /** @param {number} ms */
  #endTurnAfter(ms) {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => {
      this.#endTurn();
      this.#listen();
    }, ms);
  }

  /** A run goes on listing its earlier results, so each turn gets a run of its own. */
  #endTurn() {
    clearTimeout(this.#silence);
    const recognition = this.#recognition;
    this.#recognition = undefined;
    if (recognition) {
      recognition.onresult = recognition.onerror = recognition.onend = null;
      recognition.abort();
    }
    const text = this.#assembler.take();
    if (text) {
      this.#context.log("STT-FINAL", text);
      this.#events.onFinal({
        id: crypto.randomUUID(),
        text,
        isStored: false,
        silentMs: SILENCE_TIMEOUT_MS,
      });
    }
    for (const resolve of this.#awaitingSentenceEnd.splice(0)) resolve();
  }

  /**
   * @param {string} code
   * @param {string} [detail]
   */
  #fail(code, detail) {
    this.#isStarted = false;
    this.#endTurn();
    this.#events.onFailed(new Problem(code, detail));
  }
}
