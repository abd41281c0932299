/** @type {Promise<WakeLockSentinel | undefined> | undefined} */
let wakeLock;
let isListening = false;

/**
 * Keeps the screen awake while listening, and the sound audible on an iPhone.
 * @param {boolean} listening
 */
export function setListening(listening) {
  if (listening === isListening && wakeLock !== undefined) return;
  isListening = listening;
  // Left to itself, iOS obeys the silent switch, or plays through the earpiece.
  if (navigator.audioSession)
    navigator.audioSession.type = listening ? "play-and-record" : "playback";
  renewWakeLock();
}

function renewWakeLock() {
  wakeLock?.then((lock) => lock?.release());
  const wanted = isListening && !document.hidden;
  // A phone that saves power may refuse, and its screen then merely dims as usual.
  wakeLock = Promise.resolve(
    wanted ? navigator.wakeLock?.request("screen").catch(() => undefined) : undefined,
  );
}

// The browser takes the lock away whenever the page is hidden.
document.addEventListener("visibilitychange", renewWakeLock);
