import { Controller } from "../controller.js";
import { Player } from "../player.js";
import { Problem } from "../problem.js";
import { hideBanner, showNotice, showProblem } from "./banner.js";
import { renderControls } from "./controls.js";
import { Conversation } from "./conversation.js";
import { setListening } from "./device.js";
import { element, randomId } from "./dom.js";
import { Providers, showListeningProblem } from "./providers.js";
import { linkToReport } from "./report.js";
import { choices, renderBriefing, waitsUntilDone } from "./scenario.js";
import { Session } from "./session.js";

/** A voice in the tail is still noticed, so the tail can outlast a slow loudspeaker's echo. */
const ECHO_MS = { watched: 450, unwatched: 250 };

/** What the page's controls do. */
export class Coach {
  #client;
  #conversation = new Conversation((id) => this.#playAgain(id).catch(showProblem));
  /** @type {Session | undefined} */
  #session;
  /** @type {Promise<Session> | undefined} */
  #opening;
  #attempt = 0;
  #providers;
  #isUploading = false;
  #isSwitching = false;
  #mustSwitch = false;
  #unsent = { text: "", id: "" };

  player = new Player({
    onPlaying: () => this.controller.ttsPlaying(),
    onEnded: () => this.controller.ttsEnded(),
    onBlocked: () => {
      this.controller.pause();
      const remedy = { label: gettext("Tap to hear"), action: () => this.controller.resume() };
      showNotice("blocked", gettext("The browser has blocked the sound."), remedy);
    },
  });

  /** @type {Controller} */
  controller = new Controller({
    newProvider: (name, events) =>
      this.#providers.make(name, /** @type {Session} */ (this.#session), events),
    playback: {
      pause: () => this.player.pause(),
      resume: () => this.player.resume(),
      stop: () => this.#session?.silence(),
    },
    onMessage: ({ id, text, isStored, silentMs }) => {
      if (!isStored) return this.send(text, silentMs).catch(showProblem);
      this.#conversation.showMessage({ id, role: "user", text });
      this.#session?.replies.claim(id);
    },
    onProblem: (problem) => showListeningProblem(problem, this.#session),
    onChange: () => this.render(),
  });

  /** @param {import("../client.js").Client} client */
  constructor(client) {
    this.#client = client;
    this.#providers = new Providers({
      instanceId: client.instanceId,
      player: this.player,
      isShown: (session) => this.sessionId === session.id,
      onDisabled: () => {
        this.#mustSwitch = true;
        this.checkProvider();
      },
      onChange: () => this.render(),
    });
  }

  get sessionId() {
    return this.#session?.id;
  }

  get hasUnsentSpeech() {
    return this.#providers.hasUnsentSpeech;
  }

  /** Whether the coach waits for the user to say that they are done. */
  get awaitsDone() {
    const { waitsUntilDone, isMicOn, state, liveTranscript } = this.controller;
    const hasSpoken = !!(liveTranscript || this.#session?.unansweredId);
    return waitsUntilDone && isMicOn && state !== "botSpeaking" && hasSpoken;
  }

  render() {
    renderControls(this.controller, {
      link: this.#providers.link,
      isThinking: !!this.#session?.isThinking,
      isUploading: this.#isUploading,
      awaitsDone: this.awaitsDone,
    });
    this.player.echoMs = this.controller.isWatching ? ECHO_MS.watched : ECHO_MS.unwatched;
    this.#conversation.showInterim(this.controller.liveTranscript);
    element("choices").disabled = this.controller.isMicOn;
    renderBriefing(this.#session);
    linkToReport(document.getElementById("report-link"), this.sessionId);
    setListening(this.controller.isMicOn);
  }

  /** The big button. */
  async tap() {
    if (this.awaitsDone) {
      await this.done();
    } else if (this.controller.canInterrupt) {
      this.controller.interrupt();
    } else if (this.controller.isMicOn) {
      this.controller.stop();
    } else {
      const [provider, session] = await Promise.all([this.#provider(), this.#ensureSession()]);
      this.#mustSwitch = false;
      await this.controller.start(provider);
      await session.sayOpening();
    }
  }

  async done() {
    const session = this.#session;
    session?.replies.claim(session.unansweredId);
    await this.controller.finish();
    // Our own recogniser asks by itself, once it has stored the last words.
    if (this.controller.providerName === "streamedStt") return;
    await session?.askForReply().catch((problem) => {
      if (problem.code !== "conflict") throw problem; // Otherwise it has been asked for already.
    });
  }

  /** @param {boolean} waitsUntilDone */
  async setWaitsUntilDone(waitsUntilDone) {
    const finishing = !waitsUntilDone && this.awaitsDone && this.done();
    this.controller.prefer({ waitsUntilDone });
    await finishing;
  }

  /**
   * If it cannot be sent, the text is put back in the input.
   * @param {string} text
   * @param {number} [silentMs] For spoken text: how long ago it ended.
   */
  async send(text, silentMs) {
    if (text !== this.#unsent.text) this.#unsent = { text, id: randomId() };
    const { id } = this.#unsent;
    this.controller.userMovedOn();
    try {
      const isPart = silentMs !== undefined && this.controller.waitsUntilDone;
      const session =
        this.#session?.isCutOff === false ? this.#session : await this.#ensureSession();
      await (isPart ? session.sendWithoutAsking(text, id) : session.send(text, id, silentMs));
      this.#unsent = { text: "", id: "" };
    } catch (problem) {
      element("text").value = `${text} ${element("text").value}`.trim();
      throw problem;
    }
  }

  /** @param {Blob} recording */
  async upload(recording) {
    this.controller.userMovedOn();
    this.#isUploading = true;
    this.render();
    try {
      await (await this.#ensureSession()).upload(recording);
    } finally {
      this.#isUploading = false;
      this.render();
    }
  }

  /** @param {string} [id] Without one, the next message starts a new session. */
  async showSession(id) {
    this.controller.interrupt();
    // Its last words must not appear in the next session, but being offline must not block this.
    await Promise.race([
      this.controller.stop(),
      new Promise((resolve) => setTimeout(resolve, 3000)),
    ]);
    this.controller.interrupt();
    this.#forgetSession();
    this.#conversation.clear();
    hideBanner();
    this.render();
    if (id) await this.#open(this.#client.call("GET", `/sessions/${id}`));
    this.controller.prefer({ waitsUntilDone: waitsUntilDone(this.#session) });
  }

  /** Follows the instance's flag while the microphone is on. */
  async checkProvider() {
    if (!this.controller.isMicOn || this.#isSwitching) return;
    this.#isSwitching = true;
    try {
      // A lost connection is already shown by the session, and the next check tries again.
      const provider = await this.#provider().catch(() => "");
      if (!provider || (provider === this.controller.providerName && !this.#mustSwitch)) return;
      const text =
        provider === "streamedStt"
          ? gettext("Your speech is now recognised by this server.")
          : gettext("Your speech is now recognised by your browser.");
      showNotice("provider", text);
      await this.#session?.replies.holdDuring(this.controller.switchTo(provider));
      this.#mustSwitch = false;
    } finally {
      this.#isSwitching = false;
    }
  }

  /** @param {string} messageId */
  async #playAgain(messageId) {
    this.controller.userMovedOn();
    this.player.unlock();
    await this.#session?.playAgain(messageId);
  }

  /** @returns {Promise<string>} */
  async #provider() {
    return (await this.#client.call("GET", "")).commcoachVoiceProvider;
  }

  #ensureSession() {
    if (this.#session?.isCutOff)
      return this.#open(this.#client.call("GET", `/sessions/${this.sessionId}`));
    return this.#opening ?? this.#open(this.#client.call("POST", "/sessions", choices()));
  }

  /** @param {Promise<any>} request */
  #open(request) {
    const parts = {
      client: this.#client,
      conversation: this.#conversation,
      player: this.player,
      isListening: () => this.controller.isMicOn,
      onChange: () => this.render(),
    };
    this.#forgetSession();
    const attempt = this.#attempt;
    this.#opening = (async () => {
      try {
        const session = new Session(await request, parts);
        if (attempt !== this.#attempt) throw new Problem("closed");
        this.#session = session;
        const avatar = [...element("avatar").options].find(
          ({ value }) => value === session.avatarId,
        );
        this.#conversation.coachName = avatar?.text ?? gettext("Coach");
        await session.open();
        rememberInAddress(session.id);
        return session;
      } catch (problem) {
        if (attempt === this.#attempt) this.#forgetSession();
        throw problem;
      }
    })();
    return this.#opening;
  }

  #forgetSession() {
    this.#attempt++;
    this.#providers.link = "listening";
    this.#session?.close();
    this.#session = this.#opening = undefined;
    rememberInAddress();
  }
}

/** @param {string} [sessionId] So that a reload continues the session. */
function rememberInAddress(sessionId) {
  history.replaceState(
    null,
    "",
    location.pathname + location.search + (sessionId ? `#${sessionId}` : ""),
  );
}
