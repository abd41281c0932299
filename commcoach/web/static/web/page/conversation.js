/** The messages on the page. All text goes in as text, never as markup. */
export class Conversation {
  #log;
  #interim;
  /** @type {Map<string, HTMLElement>} By message id, or by reply id while it is being written. */
  #bubbles = new Map();

  /**
   * @param {HTMLElement} log
   * @param {HTMLElement} interim
   */
  constructor(log, interim) {
    this.#log = log;
    this.#interim = interim;
  }

  /** @param {string} text */
  showInterim(text) {
    this.#interim.textContent = text;
    this.#interim.hidden = !text;
    this.#interim.scrollIntoView({ block: "nearest" });
  }

  /** @param {{id: string, role: string, text: string, replyId?: string}} message */
  showMessage({ id, role, text, replyId }) {
    const draft = role === "assistant" && replyId ? this.#takeDraft(replyId) : undefined;
    if (draft) this.#bubbles.set(id, draft);
    this.#write(this.#bubble(id, role), text);
  }

  /**
   * @param {string} replyId
   * @param {string} text
   */
  extendDraft(replyId, text) {
    const bubble = this.#bubble(replyId, "assistant");
    this.#write(bubble, bubble.textContent + text);
  }

  /** @param {string} replyId */
  dropDraft(replyId) {
    this.#takeDraft(replyId)?.remove();
  }

  /** @param {{id: string, role: string, text: string}[]} messages */
  replaceAll(messages) {
    this.#bubbles.clear();
    this.#log.replaceChildren();
    for (const message of messages) this.showMessage(message);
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
   */
  #bubble(id, role) {
    const bubble = this.#bubbles.get(id) ?? this.#log.appendChild(document.createElement("p"));
    bubble.className = `message ${role}`;
    this.#bubbles.set(id, bubble);
    return bubble;
  }

  /**
   * @param {HTMLElement} bubble
   * @param {string} text
   */
  #write(bubble, text) {
    bubble.textContent = text;
    bubble.scrollIntoView({ block: "nearest" });
  }
}
