// Lays out the rows of a two-column table as the edges of a graph.
import { Graph, layout } from "@dagrejs/dagre";
import type { Drawing, Page, Point } from "../protocol";

export const DRAWN_ROWS = 150;

const LONGEST_LABEL = 28;
const NODE = { characterWidth: 7.3, padding: 24, height: 28 }; // for the font that style.css gives a node

export function draw(page: Page): Drawing {
  const labels = [...new Set(page.rows.flat())];
  const nodes = labels.map((value) => {
    const label = value ?? "NULL";
    const characters = Array.from(label);
    const shown = characters.length > LONGEST_LABEL ? `${characters.slice(0, LONGEST_LABEL - 1).join("")}…` : label;
    return { label, shown, x: 0, y: 0, width: shown.length * NODE.characterWidth + NODE.padding, height: NODE.height };
  });
  const edges = page.rows.map((row) => ({
    from: labels.indexOf(row[0]),
    to: labels.indexOf(row[1]),
    row,
    points: [] as Point[],
  }));

  // The layout fills in the objects that it is given.
  const whole = {
    rankdir: "LR" as const,
    nodesep: 12,
    edgesep: 6,
    ranksep: 64,
    marginx: 20,
    marginy: 20,
    width: 0,
    height: 0,
  };
  const graph = new Graph({ multigraph: true }).setGraph(whole);
  nodes.forEach((node, i) => graph.setNode(String(i), node));
  edges.forEach((edge, i) => graph.setEdge(String(edge.from), String(edge.to), edge, String(i)));
  layout(graph);
  return { size: page.size, width: whole.width, height: whole.height, nodes, edges };
}
