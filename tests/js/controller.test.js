import assert from "node:assert/strict";
import { test } from "node:test";
import { Controller } from "../../commcoach/web/static/web/controller.js";

async function listening() {
  const calls = [];
  const providers = [];
  const controller = new Controller({
    newProvider(name, events) {
      const provider = {
        name,
        events,
        start: async () => calls.push(`start ${name}`),
        stop: async () => calls.push(`stop ${name}`),
        setHearing: (isHearing) => Object.assign(provider, { isHearing }),
        sentenceEnd: () => new Promise((endSentence) => Object.assign(provider, { endSentence })),
      };
      providers.push(provider);
      return provider;
    },
    playback: Object.fromEntries(
      ["pause", "resume", "stop"].map((verb) => [verb, () => calls.push(`${verb} playback`)]),
    ),
    onMessage: ({ text }) => calls.push(`message ${text}`),
    onProblem: ({ code }) => calls.push(`problem ${code}`),
    onChange() {},
  });
  await controller.start("first");
  calls.length = 0;
  return { controller, calls, providers, provider: providers[0] };
}

test("only finals become messages, and interims only the live transcript", async () => {
  const { controller, calls, provider } = await listening();
  provider.events.onInterim("Hel");
  assert.deepEqual([controller.liveTranscript, calls], ["Hel", []]);
  provider.events.onFinal({ text: "Hello" });
  assert.deepEqual(
    [controller.liveTranscript, controller.state, calls],
    ["", "listening", ["message Hello"]],
  );
});

test("nothing is heard or shown while the coach speaks", async () => {
  const { controller, provider } = await listening();
  controller.ttsPlaying();
  provider.events.onInterim("echo");
  assert.deepEqual(
    [controller.state, provider.isHearing, controller.liveTranscript],
    ["botSpeaking", false, ""],
  );
  controller.ttsEnded();
  assert.deepEqual([controller.state, provider.isHearing], ["listening", true]);
});

test("muting stands beside the state and outlasts the coach's turn", async () => {
  const { controller, provider } = await listening();
  controller.setMuted(true);
  assert.deepEqual([controller.state, provider.isHearing], ["listening", false]);
  controller.ttsPlaying();
  controller.ttsEnded();
  assert.equal(provider.isHearing, false);
  controller.setMuted(false);
  assert.equal(provider.isHearing, true);
});

test("an interrupt stops playback and hears the user at once", async () => {
  const { controller, calls, provider } = await listening();
  controller.ttsPlaying();
  controller.interrupt();
  assert.deepEqual(
    [controller.state, provider.isHearing, calls],
    ["interrupted", true, ["stop playback"]],
  );
  provider.events.onFinal({ text: "Wait" });
  assert.equal(controller.state, "listening");
});

test("a paused answer can be resumed, until the user says something new", async () => {
  const { controller, calls, provider } = await listening();
  controller.ttsPlaying();
  controller.pause();
  controller.setMuted(false);
  controller.resume();
  controller.pause();
  provider.events.onFinal({ text: "New" });
  controller.resume();
  assert.deepEqual(calls, [
    "pause playback",
    "resume playback",
    "pause playback",
    "stop playback",
    "message New",
  ]);
});

test("a voice pauses the coach, a false alarm resumes it, and a tap meanwhile stops it", async () => {
  const { controller, calls, provider } = await listening();
  provider.canWatch = true;
  controller.ttsPlaying();
  provider.events.onVoice();
  provider.events.onFalseAlarm();
  provider.events.onVoice();
  assert.deepEqual([controller.state, controller.canInterrupt], ["interrupted", true]);
  controller.interrupt();
  provider.events.onFalseAlarm();
  assert.deepEqual(calls, ["pause playback", "resume playback", "pause playback", "stop playback"]);
  assert.equal(provider.isHearing, true);
});

test("a failed provider ends listening, and no other takes its place", async () => {
  const { controller, calls, providers } = await listening();
  providers[0].events.onFailed({ code: "stt_failed" });
  assert.deepEqual(
    [controller.state, providers.length, calls],
    ["idle", 1, ["problem stt_failed"]],
  );
});

test("a switch waits for the end of the sentence and keeps the mute", async () => {
  const { controller, calls, providers } = await listening();
  controller.setMuted(true);
  const switching = controller.switchTo("second");
  assert.deepEqual(calls, []);
  providers[0].endSentence();
  await switching;
  assert.deepEqual([calls, providers[1].isHearing], [["stop first", "start second"], false]);
});

test("after any sequence of events, the user is heard exactly when they should be", async () => {
  const { controller, providers } = await listening();
  const steps = [
    ...["stop", "ttsPlaying", "ttsEnded", "interrupt", "pause", "resume"].map(
      (name) => () => controller[name](),
    ),
    () => controller.start("again"),
    () => controller.setMuted(!controller.muted),
    () => providers.at(-1).events.onFinal({ text: "x" }),
  ];
  for (let step = 0, seed = 1; step < 5000; step++) {
    seed = (seed * 48271) % 2147483647;
    await steps[seed % steps.length]();
    const { state, muted, isMicOn, canResume } = controller;
    if (isMicOn) assert.equal(providers.at(-1).isHearing, !muted && state !== "botSpeaking");
    assert.notEqual(state, isMicOn ? "idle" : "listening");
    assert.ok(!canResume || state === "interrupted");
  }
});
