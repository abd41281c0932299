import { Api } from "./api.js";
import { startCapture } from "./capture.js";
import { Conversation } from "./conversation.js";
import { Player } from "./player.js";
import { openSttStream } from "./stream.js";

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const { instance = "", csrf = "" } = element("coach").dataset;
const api = new Api(instance, csrf);
const conversation = new Conversation(element("conversation"), element("interim"));
const context = new AudioContext();
const player = new Player(context, render);

let sessionId = "";
/** @type {{stop: () => Promise<void>} | null} */
let listening = null;
let statusLabel = "";
let speakingReply = "";
let silencedReply = "";
let isBusy = false;

const coachSpeaks = () => player.isPlaying || speakingReply !== "";

function render() {
  const action = listening ? gettext("Stop") : gettext("Start talking");
  element("talk").textContent = coachSpeaks() ? gettext("Interrupt") : action;
  element("status").textContent = coachSpeaks() ? gettext("Your coach is speaking.") : statusLabel;
}

/** @param {string} text */
function showBanner(text) {
  element("banner").textContent = text;
  element("banner").hidden = !text;
}

/** @param {any} event */
function onEvent(event) {
  if (event.type === "message") conversation.showMessage(event);
  else if (event.type === "reply.delta") conversation.extendDraft(event.replyId, event.text);
  else if (event.type === "error") showBanner(event.message);
  else if (event.type === "audio.chunk" && event.replyId !== silencedReply) {
    speakingReply = event.replyId;
    player.play(event);
  } else if (event.type === "done") {
    conversation.dropDraft(event.replyId);
    if (event.replyId === speakingReply) speakingReply = "";
    render();
  }
}

async function openSession() {
  const id = await api.createSession();
  await new Promise((resolve, reject) => {
    const events = api.events(id, async (event) => {
      if (event.type !== "state") return onEvent(event);
      resolve(undefined);
      // After a reconnect: what was missed is in the stored messages.
      if (event.state !== "idle") conversation.replaceAll(await api.messages(id));
    });
    events.onerror = () => {
      speakingReply = "";
      render();
      reject(new Error(gettext("The connection to the server was lost.")));
      if (!sessionId) events.close();
    };
  });
  return id;
}

async function startListening() {
  if (!window.isSecureContext) throw new Error(gettext("The microphone needs HTTPS."));
  await context.resume();
  sessionId ||= await openSession();
  /** @type {ReturnType<typeof openSttStream> | undefined} */
  let stream;
  let wasPaused = false;
  const capture = await startCapture(context, (pcm) => {
    // The coach's own voice must not come back as the user's turn.
    if (!coachSpeaks()) stream?.sendAudioChunk(pcm);
    else if (!wasPaused) stream?.sendCommit("stateChange");
    wasPaused = coachSpeaks();
  }).catch(() => {
    throw new Error(gettext("The microphone is not available. Allow it and try again."));
  });
  const current = {
    async stop() {
      if (listening !== current) return;
      listening = null;
      statusLabel = "";
      render();
      await capture.stop();
      stream?.close();
    },
  };
  listening = current;
  /** @type {import("./stream.js").StreamHandlers} */
  const handlers = {
    onStatus({ label }) {
      statusLabel = label;
      render();
    },
    onInterim: ({ text }) => conversation.showInterim(text),
    onFinal({ segmentId, text }) {
      conversation.showInterim("");
      conversation.showMessage({ id: segmentId, role: "user", text });
    },
    onError: ({ message }) => showBanner(message),
    onClose(reason) {
      if (reason === "network") showBanner(gettext("The connection to the server was lost."));
      current.stop();
    },
  };
  stream = openSttStream(instance, sessionId, handlers, { sampleRate: context.sampleRate });
}

async function interrupt() {
  silencedReply = speakingReply;
  speakingReply = "";
  player.stop();
  await api.interrupt(sessionId);
}

element("talk").onclick = async () => {
  if (isBusy) return;
  isBusy = true;
  showBanner("");
  try {
    if (coachSpeaks()) await interrupt();
    else if (listening) await listening.stop();
    else await startListening();
  } catch (error) {
    showBanner(error instanceof Error ? error.message : String(error));
  } finally {
    isBusy = false;
    render();
  }
};
