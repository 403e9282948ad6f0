// Building elements. Strings always become text nodes, so crawled text is never read as markup.

function fill(element, [first, ...rest]) {
  const hasProperties = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasProperties ? first : {})) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, hasProperties ? rest : [first, rest]);
}

function builder(create) {
  return (selector, ...content) => {
    const [tag, ...classes] = selector.split(".");
    const element = create(tag);
    if (classes.length) element.classList.add(...classes);
    return fill(element, content);
  };
}

/** `h("p.muted", {title: "..."}, "text", child)`. The properties are optional. */
export const h = builder((tag) => document.createElement(tag));
export const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/** Replace an element's content. Null, false and the empty string are left out. */
export function show(element, ...content) {
  const present = (child) => child != null && child !== false && child !== "";
  element.replaceChildren(...content.flat(Infinity).filter(present));
  return element;
}
