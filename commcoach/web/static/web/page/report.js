import { element } from "./dom.js";

/**
 * @param {Element | null} link Missing if the instance has no reports.
 * @param {string} [sessionId]
 */
export function linkToReport(link, sessionId) {
  link?.setAttribute("href", `/reports/${element("coach").dataset.instance}/${sessionId}/`);
  link?.toggleAttribute("hidden", !sessionId);
}
