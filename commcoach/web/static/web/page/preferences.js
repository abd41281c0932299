import { element } from "./dom.js";

/**
 * A checkbox that this browser remembers.
 * @param {string} id
 * @param {(isOn: boolean) => void} onChange Also called at once.
 */
export function setUpPreference(id, onChange) {
  const box = element(id);
  box.checked = preference(id);
  box.onchange = () => {
    localStorage.setItem(id, box.checked);
    onChange(box.checked);
  };
  onChange(box.checked);
}

/** @param {string} id */
export function preference(id) {
  const stored = localStorage.getItem(id);
  return stored ? stored === "true" : element(id).defaultChecked;
}
