import { h } from "./dom.js";
import { button } from "./forms.js";

/** Previous and next buttons for a listing with cursors. `turned` is called when the page changes. */
export function pager(turned) {
  let cursors = [];
  let following = null;
  const turn = (pages) => {
    cursors = pages;
    following = null;
    turned();
  };
  const previous = button("Previous", () => cursors.length && turn(cursors.slice(0, -1)));
  const next = button("Next", () => following && turn([...cursors, following]));
  const element = h("div.row", { hidden: true }, previous, next);
  return {
    element,
    cursor: () => cursors.at(-1),
    rewind: () => turn([]),
    shown(page) {
      following = page.next_cursor;
      element.hidden = !following && !cursors.length;
      previous.ariaDisabled = !cursors.length;
      next.ariaDisabled = !following;
    },
  };
}
