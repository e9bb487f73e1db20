// Elements are built from nodes and strings, and never from markup, so users' text stays text.

type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number>;

function fill<Built extends Element>(built: Built, attributes: Attributes, children: Child[]): Built {
  for (const [name, value] of Object.entries(attributes)) built.setAttribute(name, String(value));
  built.append(...children.filter((child) => child !== false && child !== undefined));
  return built;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: keyof SVGElementTagNameMap, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(attributes: Attributes, action: () => void, ...children: Child[]): HTMLButtonElement {
  const built = html("button", { type: "button", ...attributes }, ...children);
  built.addEventListener("click", action);
  return built;
}

/** An element of index.html. */
export function byId<Found extends HTMLElement>(id: string, type: new () => Found): Found {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`index.html lacks #${id}`);
  return found;
}

export const note = (...children: Child[]): HTMLElement => html("p", { class: "note" }, ...children);

export const digits = (count: number): string => count.toLocaleString("en-US");

export const counted = (count: number, noun: string): string => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytesText(bytes: number): string {
  return bytes < 1e6 ? `${digits(Math.ceil(bytes / 1e3))} kB` : `${digits(Math.round(bytes / 1e6))} MB`;
}

export const sentence = (message: string): string => message.charAt(0).toUpperCase() + message.slice(1);
