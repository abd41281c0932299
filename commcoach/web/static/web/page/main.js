import { Client } from "../client.js";
import { hideBanner, showProblem } from "./banner.js";
import { Coach } from "./coach.js";
import { setUpDebugPanel } from "./debug.js";
import { element } from "./dom.js";
import { setUpHistory } from "./history.js";
import { setUpPreference } from "./preferences.js";

const FLAG_CHECK_MS = 2000;

const { instance, csrf } = element("coach").dataset;
const client = new Client(instance, { csrf });
const coach = new Coach(client);
const { controller } = coach;

/** @param {() => Promise<unknown>} action Something that the user asked for by a tap. */
function act(action) {
  hideBanner();
  coach.player.unlock();
  action().catch(showProblem);
}

/** @param {string} [id] */
const showSession = (id) => coach.showSession(id).catch(showProblem);

element("talk").onclick = () => act(() => coach.tap());
element("mute").onclick = () => controller.setMuted(!controller.muted);
element("pause").onclick = () => {
  hideBanner("blocked");
  if (controller.canResume) controller.resume();
  else controller.pause();
};
element("composer").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  const text = element("text").value.trim();
  element("text").value = "";
  if (text) act(() => coach.send(text));
};
element("upload").onclick = () => {
  coach.player.unlock();
  element("file").click();
};
element("file").onchange = () => {
  const [recording] = element("file").files;
  element("file").value = "";
  if (recording) act(() => coach.upload(recording));
};
element("new").onclick = element("choices").onchange = () => showSession();
element("open-settings").onclick = () => element("settings").showModal();
setUpHistory(client, {
  onOpen: showSession,
  onDeleted: (id) => id === coach.sessionId && showSession(),
});
setUpDebugPanel();
setUpPreference("interrupts-by-voice", (isOn) => controller.prefer({ interruptsByVoice: isOn }));
setUpPreference("waits-until-done", (isOn) => coach.setWaitsUntilDone(isOn).catch(showProblem));
addEventListener("keydown", (event) => {
  const { key, repeat, target } = event;
  const hasItsOwnUse = target instanceof Element && target.closest("a, button, dialog, #text");
  if (![" ", "Enter"].includes(key) || repeat || hasItsOwnUse || !coach.awaitsDone) return;
  event.preventDefault();
  act(() => coach.done());
});

setInterval(() => coach.checkProvider(), FLAG_CHECK_MS);
addEventListener("beforeunload", (event) => coach.hasUnsentSpeech && event.preventDefault());

for (const id of ["talk", "upload", "send"]) element(id).disabled = false;
const [reopened] = location.hash.match(/[0-9a-f-]{36}/) ?? [];
coach.render();
showSession(reopened);
