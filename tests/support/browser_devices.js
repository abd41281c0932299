// A microphone that speaks on command, a loudspeaker that keeps a record, and a scripted recogniser.
const RealContext = AudioContext;
const room = new RealContext({ sampleRate: 16000 });
const microphones = [];

function intoTheMicrophone(buffer, delay = 0) {
  const source = new AudioBufferSourceNode(room, { buffer });
  for (const microphone of microphones) source.connect(microphone);
  realStart.call(source, room.currentTime + delay);
  return new Promise((resolve) => source.addEventListener("ended", resolve));
}

window.say = async (samples) => {
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: 16000 });
  buffer.copyToChannel(Float32Array.from(samples), 0);
  await intoTheMicrophone(buffer);
};

window.useScriptedMicrophone = () => {
  navigator.mediaDevices.getUserMedia = async () => {
    await room.resume();
    microphones.push(room.createMediaStreamDestination());
    return microphones.at(-1).stream;
  };
};

window.contexts = [];
window.AudioContext = class extends RealContext {
  constructor(options) {
    super({ sampleRate: window.deviceRate, ...options });
    contexts.push(this);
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
  if (window.echoes) intoTheMicrophone(this.buffer, when - this.context.currentTime + 0.1);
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
