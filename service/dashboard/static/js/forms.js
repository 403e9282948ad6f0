import { h, show } from "./dom.js";

let fields = 0;

export function field(label, control, help) {
  control.id = `field-${++fields}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    help && h("small", { id: `${control.id}-help` }, help),
  );
}

/** `options` maps each value to its label. */
export const select = (options, properties = {}) =>
  h(
    "select",
    properties,
    Object.entries(options).map(([value, label]) => h("option", { value }, label)),
  );

export const button = (label, onclick, style = "") => h(`button${style}`, { type: "button", onclick }, label);

/** One id a line. An id can hold commas and spaces, so nothing else separates them. */
export const ids = (textarea) =>
  textarea.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** A form that runs `submit` once at a time, and shows what it throws beside what was typed. */
export function form({ content, action, submit, otherButton }) {
  const error = h("p.error", { role: "alert" });
  const send = h("button.primary", action);
  async function onsubmit(event) {
    event.preventDefault();
    if (send.ariaDisabled) return;
    send.ariaDisabled = "true";
    show(error);
    try {
      await submit();
    } catch (failure) {
      show(error, failure.message);
    }
    send.ariaDisabled = null;
  }
  return h("form.stack", { onsubmit }, content, error, h("div.row", send, otherButton));
}

/** A form in a modal dialog. Resolves, when it closes, to whether it was submitted. */
export function dialog({ title, content, action, submit, cancellable = true }) {
  const box = h(
    "dialog",
    { "aria-label": title },
    form({
      content: [h("h2", title), content],
      action,
      otherButton: cancellable && button("Cancel", () => box.close()),
      async submit() {
        await submit();
        box.close("submitted");
      },
    }),
  );
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) =>
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "submitted");
    }),
  );
}
