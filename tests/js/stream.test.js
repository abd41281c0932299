import assert from "node:assert/strict";
import { test } from "node:test";
import { ResendBuffer } from "../../commcoach/web/static/web/resend-buffer.js";
import { openSttStream } from "../../commcoach/web/static/web/stream.js";

const names = (frames) => frames.map((frame) => frame.seq ?? frame.type);

function opened(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const sockets = [];
  const heard = [];
  globalThis.WebSocket = class {
    sent = [];
    constructor() {
      sockets.push(this);
    }
    send = (text) => this.sent.push(JSON.parse(text));
    close() {}
    says = (message) => this.onmessage({ data: JSON.stringify(message) });
    accept() {
      this.onopen();
      this.says({ type: "status" });
    }
  };
  const handlers = {
    onReconnecting: () => heard.push("reconnecting"),
    onClose: (reason, unsettled) => heard.push(`closed ${reason} ${unsettled.length}`),
  };
  const stream = openSttStream("demo", "s", handlers, {
    sampleRate: 10,
    baseUrl: "http://127.0.0.1",
  });
  sockets[0].accept();
  return { stream, sockets, heard, say: () => stream.sendAudioChunk(Int16Array.of(1)) };
}

test("the buffer resends what is unsettled, with its commits in place and within the window", () => {
  const buffer = new ResendBuffer();
  for (const step of "aacaca") step === "a" ? buffer.addAudio("", 1) : buffer.addCommit("manual");
  assert.deepEqual(names(buffer.takeUnsent(3)), [1, 2, "commit", 3, "commit"]);
  assert.deepEqual(buffer.takeUnsent(3), []);
  buffer.settle(2);
  assert.deepEqual(names(buffer.takeUnsent(3)), [4]);
  buffer.rewind();
  assert.deepEqual(names(buffer.takeUnsent(3)), [3, "commit", 4]);
});

test("a connection that falls silent is replaced, and what was said meanwhile is sent", (t) => {
  const { stream, sockets, heard, say } = opened(t);
  say();
  say();
  sockets[0].says({ type: "final", segmentId: "one", settled: 1 });
  t.mock.timers.tick(5000);
  say();
  stream.close();
  t.mock.timers.tick(250);
  sockets[1].accept();
  const [{ streamId, lastSegmentId }] = sockets[1].sent;
  assert.deepEqual([streamId, lastSegmentId], [sockets[0].sent[0].streamId, "one"]);
  assert.deepEqual(names(sockets[1].sent), ["open", 2, 3, "commit", "close"]);
  sockets[1].says({ type: "ack", seq: 3, settled: 3 });
  sockets[1].says({ type: "closed", reason: "client" });
  assert.deepEqual(heard, ["reconnecting", "closed client 0"]);
});

test("retries back off to at most five seconds", (t) => {
  const { sockets } = opened(t);
  const waits = Array.from({ length: 8 }, (_, attempt) => {
    sockets[attempt].onclose();
    let waited = 0;
    for (; sockets.length === attempt + 1; waited += 25) t.mock.timers.tick(25);
    return waited;
  });
  assert.ok(waits[0] <= 250 && waits[7] >= 2500 && Math.max(...waits) <= 5000, String(waits));
});

for (const [code, outcome] of [
  ["stt_unavailable", "reconnecting"],
  ["unauthorized", "closed server 1"],
]) {
  test(`${code} leads to: ${outcome}`, (t) => {
    const { sockets, heard, say } = opened(t);
    say();
    sockets[0].says({ type: "error", code });
    sockets[0].says({ type: "closed", reason: "server" });
    assert.deepEqual(heard, [outcome]);
  });
}

test("a close that gets no answer is sent again on a new connection", (t) => {
  const { stream, sockets, say } = opened(t);
  say();
  stream.close();
  sockets[0].says({ type: "ack", seq: 1, settled: 0 });
  t.mock.timers.tick(45_000);
  t.mock.timers.tick(250);
  sockets[1].accept();
  assert.deepEqual(names(sockets[1].sent), ["open", 1, "commit", "close"]);
});
