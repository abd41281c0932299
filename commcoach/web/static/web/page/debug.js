import { element } from "./dom.js";

const MOST_LINES = 200;

/**
 * @param {string} tag
 * @param {string} info
 */
export function log(tag, info) {
  const lines = element("debug-lines");
  const line = document.createElement("li");
  line.textContent = `${(performance.now() / 1000).toFixed(2)} ${tag} ${info}`;
  lines.append(line);
  if (lines.children.length > MOST_LINES) lines.firstChild.remove();
  scrollToEnd();
}

function scrollToEnd() {
  element("debug").scrollTop = element("debug").scrollHeight;
}

export function setUpDebugPanel() {
  const toggle = element("show-debug");
  toggle.checked = new URLSearchParams(location.search).has("debug");
  toggle.onchange = () => {
    element("debug").hidden = !toggle.checked;
    scrollToEnd();
  };
  toggle.onchange();
}
