// Tells why a form was not saved.
import { useEffect, useRef } from "../vendor/preact-hooks.js";
import { html } from "../html.js";
import { Problem } from "../ui.js";

/**
 * It scrolls into view, as a form that is sent with Enter may lie at the window's lower edge.
 * @param {{ error: string | null }} props
 */
export function NotSaved({ error }) {
  const place = useRef(/** @type {HTMLDivElement | null} */ (null));
  useEffect(() => {
    if (error) place.current?.scrollIntoView({ block: "nearest" });
  }, [error]);
  return html`<div ref=${place}><${Problem} text=${error && `Not saved. ${error}`} /></div>`;
}
