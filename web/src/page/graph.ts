// A two-column table as a picture. Pointing at a node picks out its edges, and clicking an edge chooses its row.
import type { Drawing, Point } from "../protocol";
import { counted, svg } from "./dom";

const LEAST_SCALE = 0.7; // below which the picture scrolls

/** A curve from the first point to the last, drawn towards the others. */
function curve(points: Point[]): string {
  const at = ({ x, y }: Point): string => `${x},${y}`;
  const bends = points.slice(1, -1).map((point, i) => {
    const next = points[i + 2];
    const end = i === points.length - 3 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${at(point)} ${at(end)}`;
  });
  return `M${at(points[0])} ${bends.join(" ")}`;
}

export function graph(drawing: Drawing, fresh: Set<string>, choose?: (index: number) => void): SVGElement {
  const edges = drawing.edges.map(({ row, points }, index) => {
    const d = curve(points);
    const edge = svg(
      "g",
      { class: `edge ${fresh.has(JSON.stringify(row)) ? "fresh" : ""}` },
      svg("title", {}, row.map((value) => value ?? "NULL").join(" → ")),
      svg("path", { d, class: "target" }),
      svg("path", { d, "marker-end": "url(#arrow)" }),
    );
    edge.addEventListener("click", () => choose?.(index));
    return edge;
  });
  const nodes = drawing.nodes.map(({ x, y, width, height, label, shown }, index) => {
    const node = svg(
      "g",
      { class: "node", transform: `translate(${x} ${y})` },
      svg("title", {}, label),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 8 }),
      svg("text", {}, shown),
    );
    const light = (isOn: boolean) => (): void => {
      drawing.edges.forEach(({ from, to }, i) =>
        edges[i].classList.toggle("lit", isOn && (from === index || to === index)),
      );
    };
    node.addEventListener("pointerenter", light(true));
    node.addEventListener("pointerleave", light(false));
    return node;
  });
  const arrow = svg(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 8 8",
      refX: 8,
      refY: 4,
      markerWidth: 7,
      markerHeight: 7,
      markerUnits: "userSpaceOnUse",
      orient: "auto",
    },
    svg("path", { d: "M0 0.5L8 4L0 7.5z" }),
  );
  const { width, height } = drawing;
  const label = `A graph of ${counted(nodes.length, "node")} and ${counted(edges.length, "edge")}`;
  const picture = svg(
    "svg",
    {
      class: `graph ${choose ? "choosable" : ""}`,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": label,
    },
    svg("defs", {}, arrow),
    ...edges,
    ...nodes,
  );
  Object.assign(picture.style, {
    minWidth: `${LEAST_SCALE * width}px`,
    minHeight: `${LEAST_SCALE * height}px`,
    maxWidth: `${1.15 * width}px`,
  });
  return picture;
}
