const POLL_MS = 1500;

const report = /** @type {HTMLElement} */ (document.getElementById("report"));

document.getElementById("print")?.addEventListener("click", () => print());

/** Swaps the feedback in once it is written, and leaves the reader where they are. */
async function awaitFeedback() {
  const response = await fetch(location.pathname);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const state = page.getElementById("report")?.dataset.feedback;
  if (state === "pending" || response.status >= 500) return poll();
  const feedback = page.getElementById("feedback");
  if (feedback) document.getElementById("feedback")?.replaceChildren(...feedback.children);
}

function poll() {
  setTimeout(() => awaitFeedback().catch(poll), POLL_MS);
}

if (report.dataset.feedback === "pending") poll();
