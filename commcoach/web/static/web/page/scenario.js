import { element, setText } from "./dom.js";
import { preference } from "./preferences.js";

/**
 * The session's scenario, or before a session the chosen one.
 * @param {{scenarioId: string | null}} [session]
 * @returns {DOMStringMap}
 */
function scenarioOf(session) {
  const id = session ? session.scenarioId : element("scenario").value;
  return [...element("scenario").options].find(({ value }) => value === id)?.dataset ?? {};
}

/** @param {{scenarioId: string | null}} [session] */
export function waitsUntilDone(session) {
  return "waits" in scenarioOf(session) || preference("waits-until-done");
}

/** @param {{scenarioId: string | null}} [session] */
export function renderBriefing(session) {
  const briefing = scenarioOf(session).briefing ?? "";
  setText(element("briefing"), briefing);
  element("briefing").hidden = !briefing;
  element("language").disabled = !!element("scenario").value; // A scenario has its own.
}

/** What a new session should be. */
export function choices() {
  const scenarioId = element("scenario").value || null;
  const language = scenarioId ? null : element("language").value;
  return { language, scenarioId, avatarId: element("avatar").value || null };
}
