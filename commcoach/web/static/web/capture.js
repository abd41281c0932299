import { Loudness } from "./loudness.js";
import { joined } from "./pcm.js";
import { Problem } from "./problem.js";

const DEFAULTS = {
  silenceTimeoutMs: 1200,
  vadRmsThreshold: 0.03,
  vadIntervalMs: 120,
  minSegmentDurationMs: 450,
  recordingChunkMs: 100,
};
const WATCH_EVERY_MS = 500;
/** Counted in looks and not in time, because a sleeping page does neither look nor hear. */
const MOST_DEAF_LOOKS = 6;

/**
 * @typedef {object} CaptureCallbacks
 * @property {(pcm: Int16Array) => void} onChunk Mono, at `sampleRate`.
 * @property {() => boolean} [isCaptureAllowed] While false, audio is thrown away.
 * @property {(segment: {reason: string}) => void} [onSegment]
 * @property {(block: Int16Array, lateMs: number) => void} [onBlock] Every 20 ms, allowed or not.
 * @property {(level: number) => void} [onLevel]
 * @property {(tag: string, info: string) => void} [onDebug]
 * @property {(problem: Problem) => void} [onError] Capture has stopped, or could not start.
 */

/** The microphone as chunks of 16-bit PCM, for any page. */
export class SpeechCapture {
  #callbacks;
  #chunkMs;
  /** @type {{context: AudioContext, microphone?: MediaStream} | undefined} */
  #device;
  /** @type {Int16Array[]} */
  #blocks = [];
  #blocksMs = 0;
  #blocksSeen = 0;
  #isCapturing = false;
  /** The device's own rate. Safari ignores a request for another, and Firefox refuses it. */
  sampleRate = 0;
  loudness;

  /**
   * @param {CaptureCallbacks} callbacks
   * @param {Partial<typeof DEFAULTS>} [options]
   */
  constructor(callbacks, options = {}) {
    const settings = { ...DEFAULTS, ...options };
    this.#callbacks = callbacks;
    this.#chunkMs = settings.recordingChunkMs;
    this.loudness = new Loudness(settings);
  }

  /** Call it from a tap. It resolves to whether the microphone is running. */
  async startCapture() {
    this.#isCapturing = true;
    try {
      if (!this.#device) await this.#open();
      this.#callbacks.onDebug?.("MIC-START", `${this.sampleRate} Hz`);
    } catch (error) {
      if (this.#isCapturing) this.#fail(microphoneProblem(error));
    }
    return this.#isCapturing;
  }

  /**
   * @param {string} [reason] For `onSegment`, if a segment is open.
   * @param {boolean} [release] Otherwise the microphone stays open, for a quick restart.
   */
  stopCapture(reason = "manual", release = true) {
    this.flush();
    this.#isCapturing = false;
    if (this.loudness.end()) this.#callbacks.onSegment?.({ reason });
    this.#callbacks.onLevel?.(0);
    if (!release || !this.#device) return;
    const { context, microphone } = this.#device;
    this.#device = undefined;
    for (const track of microphone?.getTracks() ?? []) track.stop();
    context.close();
    this.#callbacks.onDebug?.("MIC-STOP", reason);
  }

  /** Delivers the chunk that is not yet full. */
  flush() {
    const blocks = this.#blocks.splice(0);
    this.#blocksMs = 0;
    if (blocks.length) this.#callbacks.onChunk(joined(blocks));
  }

  async #open() {
    if (!window.isSecureContext) throw new Problem("insecure");
    const context = new AudioContext();
    /** @type {{context: AudioContext, microphone?: MediaStream}} */
    const device = { context };
    this.#device = device;
    this.sampleRate = context.sampleRate;
    await context.audioWorklet.addModule(new URL("capture-worklet.js", import.meta.url));
    const microphone = await navigator.mediaDevices.getUserMedia({
      audio: { channelCount: 1, echoCancellation: true },
    });
    device.microphone = microphone;
    if (this.#device !== device) {
      for (const track of microphone.getTracks()) track.stop(); // Stopped while the user was asked.
      return;
    }
    const worklet = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
    });
    worklet.port.onmessage = ({ data: { block, time } }) => {
      this.#blocksSeen++;
      if (!this.#isCapturing) return;
      this.#hear(block);
      this.#callbacks.onBlock?.(block, 1000 * (context.currentTime - time));
    };
    // The worklet's output is silent, but Safari only runs nodes that lead to the destination.
    context.createMediaStreamSource(microphone).connect(worklet).connect(context.destination);
    const [track] = microphone.getAudioTracks();
    track.onended = () => this.#fail(new Problem("microphone_lost"));
    context.onstatechange = () => revive(context);
    this.#watch(context, track);
  }

  /**
   * A call mutes the track, and can leave the context "running" although no audio comes.
   * @param {AudioContext} context
   * @param {MediaStreamTrack} track
   */
  async #watch(context, track) {
    let isMuted = track.muted;
    track.onmute = track.onunmute = ({ type }) => {
      isMuted = type === "mute";
    };
    for (let deafLooks = 0; deafLooks < MOST_DEAF_LOOKS; ) {
      const seen = this.#blocksSeen;
      revive(context);
      await new Promise((resolve) => setTimeout(resolve, WATCH_EVERY_MS));
      if (this.#device?.context !== context) return;
      deafLooks = isMuted || this.#blocksSeen === seen ? deafLooks + 1 : 0;
    }
    this.#fail(new Problem("microphone_lost"));
  }

  /** @param {Int16Array} block */
  #hear(block) {
    if (this.#callbacks.isCaptureAllowed?.() === false) {
      this.#blocks = [];
      this.#blocksMs = 0;
      if (this.loudness.end()) this.#callbacks.onSegment?.({ reason: "stateChange" });
      return;
    }
    const ms = (1000 * block.length) / this.sampleRate;
    const hasEnded = this.loudness.push(block, ms);
    this.#blocks.push(block);
    this.#blocksMs += ms;
    if (hasEnded || Math.round(this.#blocksMs) >= this.#chunkMs) {
      this.flush();
      this.#callbacks.onLevel?.(this.loudness.level);
    }
    if (hasEnded) this.#callbacks.onSegment?.({ reason: "silence" });
  }

  /** @param {Problem} problem */
  #fail(problem) {
    this.stopCapture("stateChange");
    this.#callbacks.onError?.(problem);
  }
}

/**
 * iOS leaves the context "interrupted" after a call or the lock screen.
 * @param {AudioContext} context
 */
function revive(context) {
  if (context.state !== "running") context.resume().catch(() => {}); // `#watch` reports it.
}

/** @param {any} error */
function microphoneProblem(error) {
  if (error instanceof Problem) return error;
  const isDenied = ["NotAllowedError", "SecurityError"].includes(error.name);
  return new Problem(isDenied ? "microphone_denied" : "microphone_missing", error.message);
}
