import { Problem } from "../problem.js";
import { hideBanner, showNotice, showProblem } from "./banner.js";
import { log } from "./debug.js";

/**
 * @typedef {object} Parts
 * @property {import("../client.js").Client} client
 * @property {import("./conversation.js").Conversation} conversation
 * @property {import("../player.js").Player} player
 * @property {() => void} onChange
 */

/** The session on the page: its events go to the conversation, the player and the banner. */
export class Session {
  #parts;
  #following = new AbortController();
  /** @type {Set<string>} */
  #running = new Set();
  /** @type {Set<string>} */
  #silenced = new Set();
  /** @type {any[] | undefined} Sound that waits until the user has finished. */
  #held;
  #speaking = "";
  #awaitsOpening = false;
  /** Its events have stopped for good, because access to it had ended. */
  isCutOff = false;

  /**
   * @param {{id: string, language: string, avatarId: string | null, scenarioId: string | null}} details
   * @param {Parts} parts
   */
  constructor({ id, language, avatarId, scenarioId }, parts) {
    this.id = id;
    this.language = language;
    this.avatarId = avatarId;
    this.scenarioId = scenarioId;
    this.#parts = parts;
  }

  get isThinking() {
    return this.#running.size > 0;
  }

  /** @returns {Promise<void>} Resolves once no event can be missed. */
  open() {
    return new Promise((resolve, reject) => {
      const handlers = {
        /** @param {any} event */
        onEvent: async (event) => {
          if (event.type === "state") resolve(await this.#catchUp(event));
          else this.#receive(event);
          this.#parts.onChange();
        },
        /** @param {Problem} problem */
        onLost: (problem) => {
          this.#running.clear();
          this.#parts.player.finish();
          this.#parts.onChange();
          showProblem(problem);
          reject(problem);
        },
      };
      this.#parts.client.follow(this.id, handlers, this.#following.signal).then(() => {
        this.isCutOff = true;
        reject(new Problem("closed"));
      });
    });
  }

  close() {
    this.#following.abort();
  }

  /**
   * @param {string} text
   * @param {string} messageId Makes it safe to send again.
   */
  async send(text, messageId) {
    await this.#post("message/stream", { text, messageId });
  }

  /** @param {Blob} recording */
  async upload(recording) {
    const { replyId } = await this.#post("audio/stream", recording);
    // What was held back answered only the first half of this sentence.
    for (const event of this.#held ?? [])
      if (event.replyId !== replyId) this.#silenced.add(event.replyId);
  }

  /** Speaks a scenario's opening line, once, if nothing has been said since. */
  async sayOpening() {
    if (this.#awaitsOpening) await this.#post("opening");
  }

  async interrupt() {
    for (const replyId of this.#running) this.#silenced.add(replyId);
    await this.#parts.client.call("POST", `/sessions/${this.id}/interrupt`);
  }

  /** Chunks of the current reply may still be on their way. */
  silence() {
    this.#silenced.add(this.#speaking);
    this.#parts.player.stop();
  }

  /** @param {Promise<unknown>} work */
  async holdSoundDuring(work) {
    this.#held = [];
    try {
      await work;
    } finally {
      const held = this.#held;
      this.#held = undefined;
      for (const event of held) this.#sound(event);
    }
  }

  /**
   * @param {string} route
   * @param {object | Blob} [body]
   */
  #post(route, body) {
    return this.#parts.client.begin(`/sessions/${this.id}/${route}`, body);
  }

  /** @param {{state: string, replyId: string}} latest */
  async #catchUp({ state, replyId }) {
    const { messages } = await this.#parts.client.call("GET", `/sessions/${this.id}/messages`);
    if (this.#following.signal.aborted) return;
    this.#parts.conversation.replaceAll(messages);
    this.#awaitsOpening = state === "idle" && messages.at(-1)?.role === "assistant";
    hideBanner("network", "unavailable", "unexpected");
    if (state === "running") this.#running.add(replyId);
    if (state === "failed") this.#offerAgain({ code: "reply_lost", message: "" });
  }

  /** @param {any} event */
  #receive(event) {
    const { conversation } = this.#parts;
    if (event.replyId) this.#running.add(event.replyId);
    switch (event.type) {
      case "message":
        this.#awaitsOpening = false;
        return conversation.showMessage(event);
      case "reply.delta":
        return conversation.extendDraft(event.replyId, event.text);
      case "model.loading":
        return showNotice(
          "loading",
          gettext("A model is being loaded. The first time, its download can take a few minutes."),
        );
      case "voice.fallback":
        log("TTS-FALLBACK", `${event.from} → ${event.to}: ${event.reason}`);
        return showNotice(
          "fallback",
          gettext("The usual voice is not available, so another one speaks."),
        );
      case "error":
        return event.replyId && event.code !== "tts_failed"
          ? this.#offerAgain(event)
          : showProblem(event);
      case "done":
        this.#running.delete(event.replyId);
        conversation.dropDraft(event.replyId);
        return this.#sound(event);
      case "audio.chunk":
        return this.#sound(event);
    }
  }

  /** @param {any} event */
  #sound(event) {
    hideBanner("loading");
    if (this.#held) this.#held.push(event);
    else if (event.type === "done") {
      if (event.replyId === this.#speaking) this.#parts.player.finish();
    } else if (!this.#silenced.has(event.replyId)) {
      this.#speaking = event.replyId;
      this.#parts.player.play(event);
    }
  }

  /** @param {{code: string, message: string}} problem */
  #offerAgain(problem) {
    const action = () => {
      this.#parts.player.unlock();
      this.#post("reply").catch(showProblem);
    };
    showProblem(problem, { label: gettext("Ask again"), action });
  }
}
