// A microphone that speaks on command, a loudspeaker that keeps a record, and a scripted recogniser.
const RealContext = AudioContext;
const room = new RealContext({ sampleRate: 16000 });
window.microphones = [];

const air = new GainNode(room);

window.say = async (samples) => {
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: 16000 });
  buffer.copyToChannel(Float32Array.from(samples), 0);
  const source = new AudioBufferSourceNode(room, { buffer });
  source.connect(air);
  realStart.call(source);
  const beganAt = performance.now();
  await new Promise((resolve) => source.addEventListener("ended", resolve));
  return beganAt;
};

window.useScriptedMicrophone = () => {
  navigator.mediaDevices.getUserMedia = async () => {
    await room.resume();
    microphones.push(room.createMediaStreamDestination());
    air.connect(microphones.at(-1));
    return microphones.at(-1).stream;
  };
};

window.contexts = [];
window.AudioContext = class extends RealContext {
  constructor(options) {
    super({ sampleRate: window.deviceRate, ...options });
    contexts.push(this);
  }

  pausedAt = [];
  suspend() {
    this.pausedAt.push(performance.now());
    return super.suspend();
  }

  /** With `window.echo`, what is played comes back into the microphone. It stops with a pause. */
  get loudspeaker() {
    if (!this.speaker) {
      this.speaker = this.createMediaStreamDestination();
      room
        .createMediaStreamSource(this.speaker.stream)
        .connect(new DelayNode(room, { delayTime: echo.delay }))
        .connect(new GainNode(room, { gain: echo.gain }))
        .connect(air);
    }
    return this.speaker;
  }
};

window.scheduled = [];
window.playedSeconds = 0;
const realStart = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  scheduled.push([when, this.buffer.duration]);
  if (this.buffer.getChannelData(0).some((sample) => Math.abs(sample) > 0.05)) {
    this.addEventListener("ended", () => {
      window.playedSeconds += this.buffer.duration;
    });
  }
  if (window.echo) this.connect(this.context.loudspeaker);
  realStart.call(this, when);
};

window.recognitions = [];
window.SpeechRecognition = class {
  start = () => recognitions.push(this);
  abort() {}
  stop = () => this.onend();
  hears = (transcript) => this.onresult({ results: [[{ transcript }]] });
};

window.navigator.audioSession = {};
window.wakeLocks = 0;
if (navigator.wakeLock) {
  navigator.wakeLock.request = async () => {
    window.wakeLocks++;
    return { release: () => window.wakeLocks-- };
  };
}
