// The API token. It is kept for this tab only, and never enters a URL.

import { dialog, field } from "./forms.js";
import { h } from "./dom.js";

const KEY = "harvest-token";
let asking = null;

export const storedToken = () => sessionStorage.getItem(KEY);

/** Resolves once a token has been entered. Calls that are refused together share one dialog. */
export function askForToken() {
  asking ??= ask().finally(() => (asking = null));
  return asking;
}

async function ask() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const options = {
    title: "This server needs a token",
    action: "Continue",
    cancellable: false,
    content: [
      storedToken() && h("p.error", { role: "alert" }, "The server refused that token."),
      field("API token", input, "The value of HARVEST_API_TOKEN. It is kept until you close this tab."),
    ],
    submit() {
      const token = input.value.trim();
      if (!/^[ -~]+$/.test(token)) throw new Error("A token has only ASCII characters.");
      sessionStorage.setItem(KEY, token);
    },
  };
  // Escape closes any dialog, but nothing can be shown without the token.
  while (!(await dialog(options)));
}
