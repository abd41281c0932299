import { BrowserSpeech } from "../providers/browser-speech.js";
import { StreamedStt } from "../providers/streamed-stt.js";
import { PASSING_ERRORS } from "../stream.js";
import { hideBanner, showProblem } from "./banner.js";
import { renderLevel } from "./controls.js";
import { log } from "./debug.js";

/**
 * @typedef {import("../problem.js").Problem} Problem
 * @typedef {import("./session.js").Session} Session
 *
 * @typedef {object} Page
 * @property {string} instanceId
 * @property {import("../player.js").Player} player
 * @property {(session: Session) => boolean} isShown
 * @property {() => void} onDisabled Streaming has been turned off.
 * @property {() => void} onChange
 */

/** Makes providers. One can outlast its session on the page, while it delivers its last words. */
export class Providers {
  #page;
  /** @type {Set<object>} Those that hold speech which the server may lack, in any session. */
  #undelivered = new Set();
  /** The shown session's: "listening", "loading" or "reconnecting". */
  link = "listening";

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  get hasUnsentSpeech() {
    return this.#undelivered.size > 0;
  }

  /**
   * @param {string} name
   * @param {Session} session
   * @param {import("../controller.js").ProviderEvents} events
   */
  make(name, session, events) {
    const { instanceId, player, onDisabled } = this.#page;
    const isShown = () => this.#page.isShown(session);
    /** @type {typeof events} */
    const own = {
      ...events,
      onInterim: (text) => {
        if (!isShown()) return;
        // Our own recogniser holds the reply back by itself.
        if (text && name !== "streamedStt") session.dropUnheard();
        events.onInterim(text);
      },
      onFinal: (final) => isShown() && events.onFinal(final),
      onFailed: (problem) => {
        if (isShown()) events.onFailed(problem);
        else if (problem.recording) showListeningProblem(problem, session);
      },
    };
    if (name !== "streamedStt") return new BrowserSpeech(own, { language: session.language, log });
    return new StreamedStt(own, {
      instanceId,
      sessionId: session.id,
      log,
      onLevel: renderLevel,
      playedLevel: (agoMs) => player.levelAgo(agoMs),
      coachsPosition: () => session.replies.position,
      onLink: (link, problem) => isShown() && this.#showLink(link, problem),
      onUndelivered: (has) => (has ? this.#undelivered.add(own) : this.#undelivered.delete(own)),
      onDisabled,
      upload: (recording) => rescue(session, recording),
    });
  }

  /**
   * @param {string} link
   * @param {Problem} [problem]
   */
  #showLink(link, problem) {
    if (problem) showProblem(problem);
    else if (link !== "reconnecting" && this.link === "reconnecting") hideBanner(...PASSING_ERRORS);
    this.link = link;
    this.#page.onChange();
  }
}

/**
 * @param {Problem} problem
 * @param {Session} [session]
 */
export function showListeningProblem(problem, session) {
  const { recording } = problem;
  if (!(recording && session)) return showProblem(problem);
  showProblem(problem, {
    label: gettext("Send what I said"),
    action: () => rescue(session, recording),
  });
}

/**
 * Uploads speech that the stream did not take.
 * @param {Session} session
 * @param {Blob} recording
 */
async function rescue(session, recording) {
  await session.upload(recording).catch((problem) => {
    if (problem.code !== "no_speech")
      showListeningProblem(Object.assign(problem, { recording }), session);
  });
}
