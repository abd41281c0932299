const CHUNK_SECONDS = 0.1;
const FLUSH_PATIENCE_MS = 200;

/**
 * Opens the microphone. Chunks come at the context's own rate: browsers ignore or refuse another.
 * @param {AudioContext} context
 * @param {(pcm: Int16Array) => void} onChunk
 * @returns {Promise<{stop: () => Promise<void>}>} `stop` first delivers the last, partial chunk.
 */
export async function startCapture(context, onChunk) {
  await context.audioWorklet.addModule(new URL("capture-worklet.js", import.meta.url));
  const microphone = await navigator.mediaDevices.getUserMedia({
    audio: { channelCount: 1, echoCancellation: true },
  });
  const worklet = new AudioWorkletNode(context, "capture", {
    channelCount: 1,
    channelCountMode: "explicit",
    processorOptions: { chunkSamples: Math.round(context.sampleRate * CHUNK_SECONDS) },
  });
  let onFlushed = () => {};
  worklet.port.onmessage = ({ data }) => {
    if (data.pcm.length) onChunk(data.pcm);
    if (data.flushed) onFlushed();
  };
  const source = context.createMediaStreamSource(microphone);
  // The worklet's output is silent, but Safari only runs nodes that lead to the destination.
  source.connect(worklet).connect(context.destination);

  return {
    async stop() {
      await new Promise((resolve) => {
        onFlushed = () => resolve(undefined);
        setTimeout(onFlushed, FLUSH_PATIENCE_MS);
        worklet.port.postMessage("flush");
      });
      worklet.port.onmessage = null;
      source.disconnect();
      worklet.disconnect();
      for (const track of microphone.getTracks()) track.stop();
    },
  };
}
