// The controller, the streaming provider and the stream together, between made-up devices.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Controller } from "../../commcoach/web/static/web/controller.js";
import { OverlapDetector } from "../../commcoach/web/static/web/overlap-detector.js";
import { fromBase64 } from "../../commcoach/web/static/web/pcm.js";
import { StreamedStt } from "../../commcoach/web/static/web/providers/streamed-stt.js";

const BLOCK = 320;
/** A block of speech is a run of one sample value, which is its number plus this. */
const VOICE = 3000;

function seeded(seed) {
  let state = seed * 7919;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

/** It takes each chunk once, and calls an alarm false after a silence, as the real one does. */
class Server {
  blocks = [];
  #seq = 0;
  #silent = 0;
  #alarm;

  install() {
    const server = this;
    globalThis.WebSocket = class {
      constructor() {
        server.socket = this;
        setTimeout(() => this.onopen?.(), 40);
      }
      send = (frame) => server.#receive(JSON.parse(frame));
      close() {}
    };
  }

  tell(message, delay = 40) {
    const { socket } = this;
    setTimeout(() => socket?.onmessage?.({ data: JSON.stringify(message) }), delay);
  }

  #receive({ type, seq, chunk, overlap }) {
    if (type === "open") this.tell({ type: "status", state: "listening" });
    if (type !== "audio") return;
    this.tell({ type: "ack", seq, settled: Math.max(0, seq - 5) });
    if (seq <= this.#seq) return;
    this.#seq = seq;
    if (overlap?.id !== this.#alarm?.id) [this.#alarm, this.#silent] = [overlap, 0];
    const pcm = fromBase64(chunk);
    for (let at = 0; at < pcm.length; at += BLOCK) {
      if (pcm[at]) this.blocks.push(pcm[at] - VOICE);
      this.#silent = pcm[at] ? 0 : this.#silent + 1;
      if (overlap && this.#silent === 35) this.tell({ type: "resume", id: overlap.id }, 200);
    }
  }
}

function installMicrophone() {
  const port = {};
  const node = { connect: () => node, port };
  const track = { stop() {} };
  Object.assign(globalThis, {
    window: { isSecureContext: true },
    location: { href: "http://127.0.0.1/" },
    AudioWorkletNode: class {
      port = port;
    },
    AudioContext: class {
      state = "running";
      sampleRate = 16000;
      currentTime = 0;
      audioWorklet = { addModule() {} };
      createMediaStreamSource = () => node;
    },
  });
  navigator.mediaDevices = { getUserMedia: () => ({ getAudioTracks: () => [track] }) };
  return (value) => port.onmessage({ data: { block: new Int16Array(BLOCK).fill(value), time: 0 } });
}

for (let seed = 1; seed <= 20; seed++) {
  test(`no word is lost, doubled or sent while muted, whatever the timing (${seed})`, async (t) => {
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const [chance, server, hear] = [seeded(seed), new Server(), installMicrophone()];
    server.install();
    const ignored = () => {};
    const context = new Proxy({ playedLevel: () => 0 }, { get: (own, key) => own[key] ?? ignored });
    const controller = new Controller({
      newProvider: (_, events) => new StreamedStt(events, context),
      playback: { pause: ignored, resume: ignored, stop: ignored },
      onMessage: ignored,
      onProblem: assert.fail,
      onChange: ignored,
    });
    await controller.start("streamedStt");
    const events = [
      () => controller.state === "listening" && controller.ttsPlaying(),
      () => controller.state === "listening" && controller.ttsPlaying(),
      () => controller.state === "botSpeaking" && controller.ttsEnded(),
      () => controller.state === "botSpeaking" && controller.interrupt(),
      () => (controller.canResume ? controller.resume() : controller.pause()),
      () => server.tell({ type: "interim", text: "words" }),
      () => server.tell({ type: "final", text: "words" }),
      () => server.socket?.onclose?.(),
    ];
    const tick = (value, isEventful = true) => {
      hear(value);
      t.mock.timers.tick(20);
      if (isEventful && !chance(25)) events[chance(events.length)]();
      if (controller.state === "botSpeaking") assert.equal(controller.liveTranscript, "");
    };
    const said = [];
    for (let word = 0, number = 1; word < 40; word++) {
      const isMuted = !chance(8);
      if (isMuted !== controller.muted) controller.setMuted(isMuted);
      for (let left = 10 + chance(150); left > 0; left--) tick(0);
      for (let left = 8 + chance(30); left > 0; left--) {
        if (!isMuted) said.push(number);
        tick(VOICE + number++);
      }
    }
    controller.setMuted(false);
    for (let left = 400; left > 0; left--) tick(0, false);
    assert.deepEqual(server.blocks, said);
  });
}

for (let seed = 1; seed <= 10; seed++) {
  test(`an echo of any delay and strength is no voice, and a voice over it is (${seed})`, () => {
    const [chance, detector] = [seeded(seed), new OverlapDetector()];
    const [delay, gain] = [2 + chance(15), 10 ** (-(10 + chance(16)) / 20)];
    const played = [];
    while (played.length < 400) {
      const [length, level] = [4 + chance(10), chance(5) ? 0.05 + chance(20) / 100 : 0];
      for (let i = 0; i < length; i++)
        played.push(level * Math.sin((Math.PI * (i + 0.5)) / length));
    }
    const hear = (frame, voice) => {
      detector.push(Math.hypot(gain * (played[frame - delay] ?? 0), voice, 0.0005), played[frame]);
      return detector.voiceBegan(100);
    };
    const alarms = (from, to, voice) =>
      Array.from({ length: to - from }, (_, index) => hear(from + index, voice)).some(Boolean);
    assert.deepEqual([alarms(0, 300, 0), alarms(300, 320, 0.15)], [false, true]);
  });
}
