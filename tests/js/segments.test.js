import assert from "node:assert/strict";
import { test } from "node:test";
import { Loudness } from "../../commcoach/web/static/web/loudness.js";
import { BrowserSpeech } from "../../commcoach/web/static/web/providers/browser-speech.js";
import { SegmentAssembler } from "../../commcoach/web/static/web/providers/segment-assembler.js";

for (const [runs, text] of [
  [[["I", "I would", "I would like", " to"], ["say no"]], "I would like to say no"],
  [[["we are late", "we are late"]], "we are late"],
  [[["we are late"], ["We are late."]], "We are late."],
  [[["I scent the report", "I sent the report today"]], "I sent the report today"],
  [[["call the to people", "call the two people"]], "call the two people"],
  [[["I think so", " I think not"]], "I think so I think not"],
  [[["we are late", "we need a plan"]], "we are late we need a plan"],
]) {
  test(`the browser's results ${JSON.stringify(runs)} say each word once`, () => {
    const assembler = new SegmentAssembler();
    for (const results of runs) {
      assembler.update(results);
      assembler.endRun();
    }
    assert.deepEqual([assembler.take(), assembler.take()], [text, ""]);
  });
}

test("the browser's recogniser is restarted, and its runs make one final", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const runs = [];
  const finals = [];
  globalThis.isSecureContext = true;
  globalThis.SpeechRecognition = class {
    start = () => runs.push(this);
    abort() {}
    stop() {}
  };
  const provider = new BrowserSpeech(
    { onInterim() {}, onFinal: ({ text }) => finals.push(text) },
    { language: "de_CH", log() {} },
  );
  provider.setHearing(true);
  await provider.start();
  runs[0].onresult({ results: [[{ transcript: "Guten" }]] });
  t.mock.timers.tick(900);
  runs[0].onend();
  t.mock.timers.tick(300);
  runs[1].onresult({ results: [[{ transcript: "Tag" }]] });
  t.mock.timers.tick(1000);
  assert.deepEqual([finals, runs.length, runs[0].lang], [["Guten Tag"], 3, "de-CH"]);

  const stopping = provider.stop();
  runs[2].onresult({ results: [[{ transcript: "Tschüss" }]] });
  runs[2].onend();
  t.mock.timers.tick(1);
  await stopping;
  assert.deepEqual([finals.at(-1), runs.length], ["Tschüss", 3]);
});

test("a silence ends a segment, unless the sound was too short", () => {
  const options = {
    silenceTimeoutMs: 1200,
    vadRmsThreshold: 0.03,
    vadIntervalMs: 120,
    minSegmentDurationMs: 450,
  };
  const loudness = new Loudness(options);
  const segmentsIn = (level, ms) =>
    Array.from({ length: ms / 20 }, () =>
      loudness.push(new Int16Array(320).fill(level), 20),
    ).filter(Boolean).length;
  const steps = [
    [5000, 600],
    [100, 1080],
    [5000, 120],
    [100, 2400],
    [5000, 240],
    [100, 2400],
  ];
  assert.deepEqual(
    steps.map((step) => segmentsIn(...step)),
    [0, 0, 0, 1, 0, 0],
  );
});
