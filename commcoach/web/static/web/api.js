/** The HTTP routes of one instance, called with the page's login. */
export class Api {
  #base;
  #csrf;

  /**
   * @param {string} instanceId
   * @param {string} csrf
   */
  constructor(instanceId, csrf) {
    this.#base = `/api/commcoach/${instanceId}`;
    this.#csrf = csrf;
  }

  /** @returns {Promise<string>} The session's id. */
  async createSession() {
    return (await (await this.#call("POST", "/sessions")).json()).id;
  }

  /**
   * @param {string} sessionId
   * @returns {Promise<{id: string, role: string, text: string}[]>}
   */
  async messages(sessionId) {
    return (await (await this.#call("GET", `/sessions/${sessionId}/messages`)).json()).messages;
  }

  /** @param {string} sessionId */
  async interrupt(sessionId) {
    await this.#call("POST", `/sessions/${sessionId}/interrupt`);
  }

  /**
   * Follows the session's events. The browser reconnects by itself, and `state` comes first.
   * @param {string} sessionId
   * @param {(event: any) => void} onEvent
   */
  events(sessionId, onEvent) {
    const source = new EventSource(`${this.#base}/sessions/${sessionId}/events`);
    source.onmessage = ({ data }) => onEvent(JSON.parse(data));
    return source;
  }

  /**
   * @param {string} method
   * @param {string} path
   */
  async #call(method, path) {
    const headers = { "X-CSRFToken": this.#csrf };
    const response = await fetch(this.#base + path, { method, headers });
    if (!response.ok) throw new Error((await response.json()).message);
    return response;
  }
}
