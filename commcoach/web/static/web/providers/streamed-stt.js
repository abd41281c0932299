import { SpeechCapture } from "../capture.js";
import { joined, toWav } from "../pcm.js";
import { Problem } from "../problem.js";
import { openSttStream } from "../stream.js";
import { KeptAudio } from "./kept-audio.js";

/** In a loud room the level never shows the end of a sentence. */
const LONGEST_HANDOVER_MS = 20_000;
const SHORTEST_LEFT_OVER_SECONDS = 0.3;

/**
 * @typedef {object} StreamedContext
 * @property {string} instanceId
 * @property {string} sessionId
 * @property {(tag: string, info: string) => void} log
 * @property {(level: number) => void} onLevel
 * @property {(agoMs: number) => number} playedLevel
 * @property {() => object} coachsPosition
 * @property {(link: string, problem?: Problem) => void} onLink "listening", "loading" or "reconnecting"
 * @property {(has: boolean) => void} onUndelivered Whether leaving the page could lose speech.
 * @property {() => void} onDisabled The flag has changed. Capture goes on until `stop`.
 * @property {(wav: Blob) => Promise<unknown>} upload For what the stream would no longer take.
 */

/** Streams the microphone to our own recogniser. */
export class StreamedStt {
  #events;
  #context;
  #capture;
  /** @type {ReturnType<typeof openSttStream> | undefined} */
  #stream;
  #closed = Promise.resolve();
  /** @type {Int16Array[] | undefined} */
  #leftOver;
  #isHearing = false;
  /** @type {import("../controller.js").Situation} */
  #situation = { isWatching: false, waitsUntilDone: false };
  #kept = new KeptAudio(() => this.#stream?.sendCommit("stateChange"));
  /** @type {{id: number, byVoice: boolean} | undefined} Goes with each chunk while the coach is paused. */
  #overlap;
  #overlaps = 0;
  #isStopped = false;
  canWatch = true;

  /**
   * @param {import("../controller.js").ProviderEvents} events
   * @param {StreamedContext} context
   */
  constructor(events, context) {
    this.#events = events;
    this.#context = context;
    this.#capture = new SpeechCapture({
      isCaptureAllowed: () => this.#isHearing,
      onChunk: (pcm) => this.#send(pcm),
      onBlock: (block, lateMs) => {
        const isOn = this.#isHearing || this.#situation.isWatching;
        if (isOn && this.#kept.push(block, context.playedLevel(lateMs))) events.onVoice();
      },
      onLevel: context.onLevel,
      onDebug: context.log,
      onError: (problem) => this.#fail(problem),
    });
  }

  async start() {
    await this.#capture.startCapture();
  }

  /**
   * @param {boolean} isHearing
   * @param {import("../controller.js").Situation} situation
   */
  setHearing(isHearing, situation) {
    const [wasHearing, before] = [this.#isHearing, this.#situation];
    const { isWatching, pausedBy } = situation;
    if (wasHearing && (!isHearing || pausedBy !== before.pausedBy)) this.#capture.flush();
    [this.#isHearing, this.#situation] = [isHearing, situation];
    if (situation.waitsUntilDone !== before.waitsUntilDone)
      this.#stream?.setTurnEnd(turnEndOf(situation));
    if (pausedBy !== before.pausedBy) {
      const overlap = {
        id: ++this.#overlaps,
        byVoice: pausedBy === "voice",
        hasEcho: this.#kept.hasEcho,
      };
      this.#overlap = pausedBy && { ...overlap, ...this.#context.coachsPosition() };
    }
    // No commit yet: the user may just have begun a word, which the kept audio will complete.
    if (isWatching && !before.isWatching) this.#kept.begin(before.pausedBy === "voice");
    else if (before.isWatching && isHearing) this.#sendKept();
    else if (before.isWatching && !isWatching) this.#kept.discard();
    else if (wasHearing && !isHearing) this.#stream?.sendCommit("stateChange");
  }

  #sendKept() {
    const blocks = this.#kept.take();
    if (blocks.length) this.#send(joined(blocks));
  }

  async sentenceEnd() {
    const deadline = Date.now() + LONGEST_HANDOVER_MS;
    while (this.#capture.loudness.isSpeaking && Date.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }

  async finish() {
    this.#capture.flush();
    if (!this.#leftOver) (this.#stream ?? this.#open()).sendCommit("manual");
  }

  async stop() {
    this.#isStopped = true;
    this.#kept.discard();
    this.#capture.stopCapture();
    this.#stream?.close();
    this.#context.onUndelivered(!!this.#stream);
    await this.#closed;
    const recording = this.#takeLeftOver();
    if (recording) await this.#context.upload(recording);
  }

  #takeLeftOver() {
    const { sampleRate } = this.#capture;
    const pcm = joined(this.#leftOver?.splice(0) ?? []);
    return pcm.length > SHORTEST_LEFT_OVER_SECONDS * sampleRate
      ? toWav(pcm, sampleRate)
      : undefined;
  }

  /** @param {Int16Array} pcm */
  #send(pcm) {
    if (this.#leftOver) this.#leftOver.push(pcm);
    // Opened by the first chunk, and so also after a long mute has let it time out.
    else (this.#stream ?? this.#open()).sendAudioChunk(pcm, this.#overlap);
  }

  #open() {
    const { instanceId, sessionId, log, onLink } = this.#context;
    const { loudness, sampleRate } = this.#capture;
    let connectingSince = performance.now();
    /** @type {Problem | undefined} */
    let problem;
    let onClosed = () => {};
    this.#closed = new Promise((resolve) => {
      onClosed = resolve;
    });
    /** @type {import("../stream.js").StreamHandlers} */
    const handlers = {
      onStatus: ({ state }) => {
        log("STT-OPEN", `${Math.round(performance.now() - connectingSince)} ms, ${state}`);
        problem = undefined;
        onLink(state);
        this.#context.onUndelivered(this.#isStopped);
      },
      onInterim: ({ text }) => {
        const delay = loudness.isSpeaking
          ? `${Math.round(loudness.sinceOnsetMs)} ms into speech: `
          : "";
        log("STT-INTERIM", delay + text);
        onLink("listening");
        this.#events.onInterim(text);
      },
      onFinal: ({ segmentId, text }) => {
        log("STT-FINAL", `${Math.round(loudness.silentForMs)} ms after speech: ${text}`);
        this.#events.onFinal({ id: segmentId, text, isStored: true });
      },
      onResume: ({ id }) => id === this.#overlap?.id && this.#events.onFalseAlarm(),
      onError: ({ code, message }) => {
        log("STT-ERR", `${code}: ${message}`);
        problem = new Problem(code, message);
      },
      onReconnecting: () => {
        log("STT-CLOSE", "lost, reconnecting");
        connectingSince = performance.now();
        onLink("reconnecting", problem);
        this.#context.onUndelivered(true);
      },
      onClose: (reason, unsettled) => {
        log("STT-CLOSE", reason);
        this.#stream = undefined;
        onLink("listening");
        if (problem) this.#leftOver = unsettled;
        if (problem?.code === "provider_disabled") this.#context.onDisabled();
        else if (problem) this.#fail(problem);
        this.#context.onUndelivered(false);
        onClosed();
      },
    };
    const options = { sampleRate, turnEnd: turnEndOf(this.#situation) };
    this.#stream = openSttStream(instanceId, sessionId, handlers, options);
    return this.#stream;
  }

  /** @param {Problem} problem */
  #fail(problem) {
    this.#leftOver ??= []; // The last chunk must not open another stream.
    this.#capture.stopCapture();
    problem.recording = this.#takeLeftOver();
    this.#stream?.close();
    this.#events.onFailed(problem);
  }
}

/**
 * @param {import("../controller.js").Situation} situation
 * @returns {"manual" | "pause"}
 */
function turnEndOf({ waitsUntilDone }) {
  return waitsUntilDone ? "manual" : "pause";
}
