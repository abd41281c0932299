import { element, setText } from "./dom.js";

/**
 * Shows the briefing of the session's scenario, or before a session that of the chosen one.
 * @param {{scenarioId: string | null}} [session]
 */
export function renderBriefing(session) {
  const id = session ? session.scenarioId : element("scenario").value;
  const option = [...element("scenario").options].find(({ value }) => value === id);
  const briefing = option?.dataset.briefing ?? "";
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
