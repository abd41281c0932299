/** From Django's translation catalogue. */
declare function gettext(text: string): string;

interface Navigator {
  /** Safari only. */
  audioSession?: { type: string };
}

// The audio thread's globals, which TypeScript's DOM library leaves out.
declare const sampleRate: number;
declare const currentTime: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;
