import { element, setText } from "./dom.js";

/**
 * @typedef {import("../controller.js").Controller} Controller
 * @typedef {{link: string, isThinking: boolean, isUploading: boolean, awaitsDone: boolean}} Activity
 */

/**
 * @param {Controller} controller
 * @param {Activity} activity
 */
export function renderControls(controller, activity) {
  const { state, muted, canResume, isMicOn, isHearing } = controller;
  const coachSpeaks = state === "botSpeaking";
  Object.assign(element("controls").parentElement.dataset, {
    state,
    hearing: isHearing,
    deaf: isMicOn && !isHearing && !controller.isWatching,
  });
  if (activity.awaitsDone) dress("talk", "done", gettext("I'm done"));
  else if (controller.canInterrupt) dress("talk", "speaking", gettext("Interrupt"));
  else if (isMicOn) dress("talk", "stop", gettext("Stop listening"));
  else dress("talk", "mic", gettext("Start talking"));
  if (canResume) dress("pause", "play", gettext("Resume"));
  else dress("pause", "pause", gettext("Pause"));
  element("pause").disabled = !(coachSpeaks || canResume);
  element("mute").disabled = !isMicOn;
  element("mute").ariaPressed = muted;
  element("waits-until-done").checked = controller.waitsUntilDone;
  setText(element("status"), statusOf(controller, activity));
}

/** @param {number} level The root mean square, shown from -55 dB to -15 dB. */
export function renderLevel(level) {
  const share = (20 * Math.log10(level + 1e-6) + 55) / 40;
  element("level").style.setProperty("--level", Math.max(0, Math.min(1, share)));
}

/**
 * @param {Controller} controller
 * @param {Activity} activity
 */
function statusOf(controller, { link, isThinking, isUploading, awaitsDone }) {
  const { state, muted, pausedBy, isMicOn, isWatching, liveTranscript } = controller;
  if (link === "reconnecting") {
    return isMicOn && !muted
      ? gettext("Reconnecting… Keep talking, your words are kept.")
      : gettext("Reconnecting… Keep this page open.");
  }
  if (isWatching) return gettext("Your coach is speaking. Talk to interrupt.");
  if (state === "botSpeaking" && isMicOn)
    return gettext("Not listening while your coach is speaking. Tap to interrupt.");
  if (state === "botSpeaking") return gettext("Your coach is speaking. Tap to interrupt.");
  if (isUploading) return gettext("Recognising the recording…");
  if (muted) return gettext("Muted");
  if (pausedBy === "tap") return gettext("Paused");
  if (awaitsDone) return gettext("Listening… Tap or press Space when you are done.");
  if (isThinking && !liveTranscript && !pausedBy) return gettext("Your coach is thinking…");
  if (!isMicOn) return gettext("Tap the microphone to talk");
  if (link === "loading") return gettext("The speech model is loading. Your words will follow.");
  return gettext("Listening…");
}

/**
 * @param {string} id
 * @param {string} icon
 * @param {string} label
 */
function dress(id, icon, label) {
  const image = element(id).querySelector("use");
  const address = image.getAttribute("href").replace(/#.*/, `#${icon}`);
  if (image.getAttribute("href") !== address) image.setAttribute("href", address);
  setText(element(id).lastElementChild, label);
}
