import { SpeechCapture } from "../capture.js";
import { joined, toWav } from "../pcm.js";
import { Problem } from "../problem.js";
import { openSttStream } from "../stream.js";

/** In a loud room the level never shows the end of a sentence. */
const LONGEST_HANDOVER_MS = 20_000;
const SHORTEST_LEFT_OVER_SECONDS = 0.3;

/**
 * @typedef {object} StreamedContext
 * @property {string} instanceId
 * @property {string} sessionId
 * @property {(tag: string, info: string) => void} log
 * @property {(level: number) => void} onLevel
 * @property {(link: string, problem?: Problem) => void} onLink "listening", "loading" or "reconnecting"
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
      onLevel: context.onLevel,
      onDebug: context.log,
      onError: (problem) => this.#fail(problem),
    });
  }

  async start() {
    await this.#capture.startCapture();
  }

  /** @param {boolean} isHearing */
  setHearing(isHearing) {
    if (this.#isHearing && !isHearing) {
      this.#capture.flush();
      this.#stream?.sendCommit("stateChange");
    }
    this.#isHearing = isHearing;
  }

  async sentenceEnd() {
    const deadline = Date.now() + LONGEST_HANDOVER_MS;
    while (this.#capture.loudness.isSpeaking && Date.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }

  async stop() {
    this.#capture.stopCapture();
    this.#stream?.close();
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
    else (this.#stream ?? this.#open()).sendAudioChunk(pcm);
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
      onError: ({ code, message }) => {
        log("STT-ERR", `${code}: ${message}`);
        problem = new Problem(code, message);
      },
      onReconnecting: () => {
        log("STT-CLOSE", "lost, reconnecting");
        connectingSince = performance.now();
        onLink("reconnecting", problem);
      },
      onClose: (reason, unsettled) => {
        log("STT-CLOSE", reason);
        this.#stream = undefined;
        onLink("listening");
        if (problem) this.#leftOver = unsettled;
        if (problem?.code === "provider_disabled") this.#context.onDisabled();
        else if (problem) this.#fail(problem);
        onClosed();
      },
    };
    this.#stream = openSttStream(instanceId, sessionId, handlers, { sampleRate });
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
