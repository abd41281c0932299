import { toBase64 } from "./pcm.js";

/**
 * @typedef {object} StreamHandlers
 * @property {(status: {label: string}) => void} [onStatus]
 * @property {(interim: {segmentId: string, text: string}) => void} [onInterim]
 * @property {(final: {segmentId: string, text: string, confidence: number}) => void} [onFinal]
 * @property {(error: {code: string, message: string}) => void} [onError]
 * @property {(reason: string) => void} [onClose] The server's reason, or "network".
 */

/**
 * Opens the speech socket. Audio may be sent at once: it waits for the connection.
 * @param {string} instanceId
 * @param {string} sessionId
 * @param {StreamHandlers} handlers
 * @param {{sampleRate: number, language?: string}} options
 */
export function openSttStream(instanceId, sessionId, handlers, options) {
  const url = new URL(`/api/commcoach/${instanceId}/sessions/${sessionId}/stt/stream`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  /** @type {string[]} */
  const unsent = [];
  let seq = 0;
  let reason = "network";

  /** @param {object} message */
  function send(message) {
    if (socket.readyState === WebSocket.CONNECTING) unsent.push(JSON.stringify(message));
    else if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  }

  socket.onopen = () => {
    for (const message of unsent.splice(0)) socket.send(message);
  };
  socket.onclose = () => handlers.onClose?.(reason);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "status") handlers.onStatus?.(message);
    else if (message.type === "interim") handlers.onInterim?.(message);
    else if (message.type === "final") handlers.onFinal?.(message);
    else if (message.type === "error") handlers.onError?.(message);
    else if (message.type === "closed") reason = message.reason;
  };
  send({ type: "open", sessionId, codec: "pcm16", channels: 1, ...options });

  return {
    /** @param {Int16Array} pcm */
    sendAudioChunk: (pcm) => send({ type: "audio", seq: ++seq, chunk: toBase64(pcm) }),
    /** @param {"silence" | "manual" | "stateChange"} why */
    sendCommit: (why) => send({ type: "commit", reason: why }),
    close: () => send({ type: "close" }),
  };
}
