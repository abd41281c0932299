import { element } from "./dom.js";

/** @returns {Record<string, string>} What to do about each problem. */
const advice = () => ({
  insecure: gettext(
    "The microphone needs HTTPS. Open this page at its https:// address, or type instead.",
  ),
  microphone_denied: gettext(
    "The microphone is blocked. Allow it in the browser's settings for this site, then try again.",
  ),
  microphone_missing: gettext(
    "No microphone could be opened. Connect one, or close the app that is using it.",
  ),
  microphone_lost: gettext("The microphone was interrupted. Tap it to go on."),
  browser_speech_failed: gettext(
    "This browser's speech recognition does not work. Type instead, or ask an administrator to turn on streaming.",
  ),
  network: gettext("The server cannot be reached. Check your connection."),
  offline: gettext("The server cannot be reached. Check your connection."),
  stt_unavailable: gettext("Speech recognition is down. Type instead, or try again shortly."),
  stt_failed: gettext("Speech recognition failed. Type instead, or try again shortly."),
  overloaded: gettext("Too many people are speaking right now. Try again in a moment."),
  limit_exceeded: gettext("That is over a limit. Wait a moment, or send less."),
  unsupported_format: gettext(
    "That file is not audio. Choose a recording such as MP3, M4A or WAV.",
  ),
  no_speech: gettext("No words were found in the recording. Try another."),
  coach_failed: gettext("Your coach could not answer. Try again, or tell an administrator."),
  reply_lost: gettext("The answer was cut off. You can ask for it again."),
  tts_failed: gettext(
    "The voice failed, so this answer is text only. Tell an administrator if it lasts.",
  ),
  unauthorized: gettext("You have been logged out. Reload the page to log in."),
  forbidden: gettext("You have been logged out. Reload the page to log in."),
  not_found: gettext("This session is no longer available. Start a new one."),
});

/** @typedef {{label: string, action: () => void}} Remedy */

const SELF_EXPLANATORY = ["overloaded", "no_speech", "reply_lost"];

let shown = "";

/**
 * @param {{code?: string, message: string}} problem
 * @param {Remedy} [remedy]
 */
export function showProblem({ code = "", message }, remedy) {
  if (code === "closed") return; // The user has moved on to another session.
  show(code, advice()[code] ?? gettext("Something went wrong. Try again."), remedy);
  element("detail").textContent = SELF_EXPLANATORY.includes(code) ? "" : message;
  element("banner").className = "";
}

/**
 * @param {string} code For `hideBanner`.
 * @param {string} text
 * @param {Remedy} [remedy]
 */
export function showNotice(code, text, remedy) {
  show(code, text, remedy);
  element("detail").textContent = "";
  element("banner").className = "notice";
}

/** @param {string[]} codes If any are given, other banners stay. */
export function hideBanner(...codes) {
  if (!codes.length || codes.includes(shown)) element("banner").hidden = true;
}

/**
 * @param {string} code
 * @param {string} text
 * @param {Remedy} [remedy]
 */
function show(code, text, remedy) {
  shown = code;
  element("banner").hidden = false;
  element("advice").textContent = text;
  element("remedy").hidden = !remedy;
  element("remedy").textContent = remedy?.label;
  element("remedy").onclick = () => {
    hideBanner();
    remedy?.action();
  };
  element("dismiss").onclick = () => hideBanner();
}
