import { Problem } from "../problem.js";
import { hideBanner, showNotice, showProblem } from "./banner.js";
import { log } from "./debug.js";
import { randomId } from "./dom.js";
import { Replies } from "./replies.js";

/**
 * @typedef {import("./replies.js").Reply} Reply
 *
 * @typedef {object} Parts
 * @property {import("../client.js").Client} client
 * @property {import("./conversation.js").Conversation} conversation
 * @property {import("../player.js").Player} player
 * @property {() => boolean} isListening
 * @property {() => void} onChange
 */

const PASSING = ["network", "unavailable"];

/** The session on the page: its events go to the conversation, the replies and the banner. */
export class Session {
  #parts;
  #following = new AbortController();
  /** @type {Set<string>} Replies whose events come by themselves, from their beginning. */
  #fetched = new Set();
  /** @type {Promise<unknown>} The server must learn what was heard before what is said next. */
  #earlierPosts = Promise.resolve();
  #awaitsOpening = false;
  #isConnected = false;
  #hasConnected = false;
  /** The user's latest message, while it waits for them to say that they are done. */
  unansweredId = "";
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
    this.replies = new Replies(parts.player, parts.isListening);
  }

  get isThinking() {
    return this.#isConnected && this.replies.running.length > 0;
  }

  /** @returns {Promise<void>} Resolves once no event can be missed. */
  open() {
    return new Promise((resolve, reject) => {
      const handlers = {
        /** @param {any} event */
        onEvent: async (event) => {
          if (event.type === "state") resolve(await this.#catchUp(event));
          else if (!this.#fetched.has(event.replyId)) this.#receive(event);
          this.#parts.onChange();
        },
        /** @param {Problem} problem */
        onLost: (problem) => {
          this.#isConnected = false;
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
   * @param {number} [silentMs] For spoken text: how long ago it ended.
   */
  async send(text, messageId, silentMs) {
    this.replies.dropReplays();
    this.replies.claim(messageId);
    await this.#ask("message/stream", { text, messageId, silentMs });
  }

  /**
   * @param {string} text
   * @param {string} messageId
   */
  async sendWithoutAsking(text, messageId) {
    await this.#inOrder(() => this.#call("message", { text, messageId }));
  }

  async askForReply() {
    await this.#ask("reply");
  }

  /** @param {Blob} recording */
  async upload(recording) {
    await this.#earlierPosts; // It does not hold up others in turn, since it can take minutes.
    const first = await this.#parts.client.begin(this.#path("audio/stream"), recording);
    // What was held back answered only the first half of this sentence.
    this.dropUnheard(first.replyId);
    this.#claim(first);
  }

  /** Speaks a scenario's opening line, once, if nothing has been said since. */
  async sayOpening() {
    if (this.#awaitsOpening) await this.#ask("opening");
  }

  /** @param {string} messageId One of the coach's. */
  async playAgain(messageId) {
    this.replies.dropReplays();
    const reply = this.replies.get(randomId(), false);
    this.replies.claim(reply.id);
    const path = this.#path(`messages/${messageId}/speech`);
    try {
      for await (const event of this.#parts.client.events("POST", path, this.#following.signal)) {
        if (reply.isSilenced) return;
        if (event.type === "audio.chunk") this.replies.add(reply, event);
        else if (event.type !== "done") this.#notify(event);
      }
    } finally {
      this.replies.end(reply);
    }
  }

  /** Stops what is playing, on the server too. */
  silence() {
    this.#report(this.replies.silence());
  }

  /**
   * The user has gone on, so the replies that have not begun are stale.
   * @param {string} [except]
   */
  dropUnheard(except) {
    const stale = this.replies.unheard.filter((r) => r.id !== except && this.replies.isOwn(r));
    this.#report(stale.flatMap((reply) => this.replies.drop(reply)));
  }

  /** @param {{replyId: string, playedMs: number}[]} interruptions */
  #report(interruptions) {
    for (const heard of interruptions) {
      const post = () => this.#call("interrupt", heard).then(() => true);
      this.#inOrder(post).catch((problem) =>
        // Without holding up what the user sends next.
        PASSING.includes(problem.code)
          ? this.#parts.client.retrying(undefined, post)
          : showProblem(problem),
      );
    }
  }

  /**
   * @param {string} route
   * @param {object} [body]
   */
  async #ask(route, body) {
    const first = await this.#inOrder(() => this.#parts.client.begin(this.#path(route), body));
    this.#claim(first);
  }

  /**
   * Its question too, since a reply that is drafted again gets another id.
   * @param {{id?: string, replyId: string}} firstEvent
   */
  #claim({ id, replyId }) {
    this.replies.claim(replyId);
    if (id) this.replies.claim(id);
  }

  /** @param {() => Promise<any>} post */
  #inOrder(post) {
    const posted = this.#earlierPosts.then(post);
    this.#earlierPosts = posted.catch(() => {}); // Its own caller is told.
    return posted;
  }

  /**
   * @param {string} route
   * @param {object} body
   */
  #call(route, body) {
    return this.#parts.client.call("POST", this.#path(route), body);
  }

  /** @param {string} route */
  #path(route) {
    return `/sessions/${this.id}/${route}`;
  }

  /** @param {{state: string, replyId?: string}} latest */
  async #catchUp({ state, replyId }) {
    const { messages } = await this.#parts.client.call("GET", this.#path("messages"));
    if (this.#following.signal.aborted) return;
    this.#parts.conversation.replaceAll(messages);
    const last = messages.at(-1);
    this.#awaitsOpening = state === "idle" && last?.role === "assistant";
    this.unansweredId = last?.role === "user" && state !== "failed" ? last.id : "";
    hideBanner(...PASSING, "unexpected");
    if (state === "failed") this.#offerAgain({ code: "reply_lost", message: "" });
    for (const reply of this.replies.running) if (reply.id !== replyId) this.replies.end(reply);
    if (replyId) {
      const reply = this.replies.get(replyId);
      reply.isDone ||= state !== "running" && !this.#hasConnected;
      if (!reply.isDone) this.#fetchFromItsBeginning(reply);
    }
    this.#isConnected = this.#hasConnected = true;
  }

  /**
   * For a reply of which this page has missed some or all.
   * @param {Reply} reply
   */
  async #fetchFromItsBeginning(reply) {
    if (this.#fetched.has(reply.id)) return;
    this.#fetched.add(reply.id);
    const { client, conversation, onChange } = this.#parts;
    const [path, { signal }] = [this.#path(`replies/${reply.id}/events`), this.#following];
    let answerId = "";
    await client.retrying(signal, async () => {
      conversation.dropDraft(reply.id);
      for await (const event of client.events("GET", path, signal)) {
        if (event.type === "message" && event.role === "assistant") answerId = event.id;
        this.#receive(event);
        onChange();
      }
      return reply.isDone;
    });
    // The server keeps a reply's audio only briefly.
    if (answerId && !reply.received && !reply.isSilenced && this.replies.isOwn(reply))
      await this.playAgain(answerId).catch(showProblem);
  }

  /** @param {any} event */
  #receive(event) {
    const { conversation } = this.#parts;
    const reply = event.replyId ? this.replies.get(event.replyId) : undefined;
    if (event.type === "message") {
      this.#awaitsOpening = false;
      this.unansweredId = reply ? "" : event.id;
      if (reply) reply.questionId ||= event.id;
    }
    if (event.type === "message" || event.type === "message.changed")
      return conversation.showMessage(event);
    if (!reply) return this.#notify(event);
    switch (event.type) {
      case "reply.delta":
        return conversation.extendDraft(reply.id, event.text);
      case "audio.chunk":
        hideBanner("loading");
        return this.replies.add(reply, event);
      case "done":
        hideBanner("loading");
        if (event.outcome === "failed") conversation.markBrokenOff(reply.id);
        else conversation.dropDraft(reply.id);
        return this.replies.end(reply);
      case "error":
        return event.code === "tts_failed" ? this.#notify(event) : this.#offerAgain(event);
      default:
        return this.#notify(event);
    }
  }

  /** @param {any} event */
  #notify(event) {
    if (event.type === "error") showProblem(event);
    if (event.type === "model.loading") {
      showNotice(
        "loading",
        gettext("A model is being loaded. The first time, its download can take a few minutes."),
      );
    }
    if (event.type === "voice.fallback") {
      log("TTS-FALLBACK", `${event.from} → ${event.to}: ${event.reason}`);
      showNotice("fallback", gettext("The usual voice is not available, so another one speaks."));
    }
  }

  /** @param {{code: string, message: string}} problem */
  #offerAgain(problem) {
    const action = () => {
      this.#parts.player.unlock();
      this.askForReply().catch(showProblem);
    };
    showProblem(problem, { label: gettext("Ask again"), action });
  }
}
