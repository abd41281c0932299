import { element, setText } from "./dom.js";

const FOLLOW_WITHIN_PX = 120;

/** The messages on the page. All text goes in as text, never as markup. */
export class Conversation {
  /** @type {Map<string, HTMLElement>} By message id, or by reply id while it is being written. */
  #bubbles = new Map();
  #follows = true;
  coachName = "";

  constructor() {
    const view = element("coach");
    view.onscroll = () => {
      this.#follows = view.scrollHeight - view.scrollTop - view.clientHeight < FOLLOW_WITHIN_PX;
    };
    // A banner or the keyboard makes the view shorter.
    new ResizeObserver(() => this.#change(() => {})).observe(view);
  }

  /** @param {string} text */
  showInterim(text) {
    this.#change(() => {
      setText(element("interim"), text);
      element("interim").hidden = !text;
    });
  }

  /** @param {{id: string, role: string, text: string, replyId?: string}} message */
  showMessage(message) {
    this.#change(() => this.#put(message));
  }

  /**
   * @param {string} replyId
   * @param {string} text
   */
  extendDraft(replyId, text) {
    this.#change(() => {
      const bubble = this.#bubble(replyId, "assistant");
      bubble.ariaBusy = "true"; // A screen reader waits for the whole text.
      bubble.append(text);
    });
  }

  /** @param {string} replyId */
  dropDraft(replyId) {
    this.#takeDraft(replyId)?.remove();
  }

  /** @param {{id: string, role: string, text: string}[]} messages */
  replaceAll(messages) {
    this.#change(() => {
      this.#follows ||= messages.length === 0;
      this.#bubbles.clear();
      element("conversation").replaceChildren();
      for (const message of messages) this.#put(message);
    });
  }

  /** @param {{id: string, role: string, text: string, replyId?: string}} message */
  #put({ id, role, text, replyId }) {
    const draft = role === "assistant" && replyId ? this.#takeDraft(replyId) : undefined;
    if (draft) {
      this.#bubbles.get(id)?.remove();
      this.#bubbles.set(id, draft);
    }
    const bubble = this.#bubble(id, role);
    setText(bubble, text);
    bubble.ariaBusy = "false";
  }

  /** @param {string} replyId */
  #takeDraft(replyId) {
    const draft = this.#bubbles.get(replyId);
    this.#bubbles.delete(replyId);
    return draft;
  }

  /**
   * @param {string} id
   * @param {string} role
   * @returns {HTMLElement}
   */
  #bubble(id, role) {
    const bubble =
      this.#bubbles.get(id) ?? element("conversation").appendChild(document.createElement("p"));
    bubble.className = `message ${role}`;
    bubble.dir = "auto";
    bubble.dataset.speaker = this.coachName;
    this.#bubbles.set(id, bubble);
    return bubble;
  }

  /**
   * Keeps the end in view, unless the user has scrolled back.
   * @param {() => void} change
   */
  #change(change) {
    const view = element("coach");
    change();
    element("welcome").hidden = this.#bubbles.size > 0 || !element("interim").hidden;
    if (this.#follows && element("welcome").hidden) view.scrollTop = view.scrollHeight;
  }
}
