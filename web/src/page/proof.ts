// A proof as a tree. Steps are shared and may lie very deep, so a branch is built only when it is opened.
import type { ProofStep } from "../protocol";
import { highlighted } from "./datalog";
import { button, counted, html } from "./dom";
import { isInProgram } from "./editor";

const OPENED_BRANCHES = 12;

const TAGS: Record<ProofStep["kind"], string> = {
  asserted: "fact",
  derived: "",
  condition: "holds",
  aggregate: "aggregate",
  unexplained: "derived from rows that are gone",
};

export function proofTree(steps: ProofStep[], reveal: (line: number) => void): HTMLElement {
  const toggles: HTMLElement[] = [];

  function reason(step: ProofStep): HTMLElement {
    if (step.rule === null) return html("span", { class: `tag ${step.kind}` }, TAGS[step.kind]);
    if (!isInProgram(step)) return html("span", { class: "rule" }, step.rule);
    const line = html("span", { class: "tag" }, `line ${step.line}`);
    return button({ class: "rule", title: step.rule }, () => reveal(step.line), line, html("span", {}, step.rule));
  }

  function branch(step: ProofStep): HTMLElement {
    if (!step.premises.length)
      return html(
        "li",
        {},
        html("div", { class: "step" }, html("span", { class: "claim" }, highlighted(step.text)), reason(step)),
      );
    const premises = html("ul", { hidden: "" });
    const toggle = button(
      { class: "claim", "aria-expanded": "false" },
      () => {
        if (!premises.firstChild) {
          premises.append(...step.premises.map((index) => branch(steps[index])));
          if (step.omitted) premises.append(html("li", { class: "omitted" }, counted(step.omitted, "more binding")));
        }
        premises.hidden = !premises.hidden;
        toggle.ariaExpanded = String(!premises.hidden);
      },
      highlighted(step.text),
    );
    toggles.push(toggle);
    return html("li", {}, html("div", { class: "step" }, toggle, reason(step)), premises);
  }

  const tree = html("ul", { class: "proof" }, branch(steps[0]));
  for (let i = 0; i < Math.min(toggles.length, OPENED_BRANCHES); i++) toggles[i].click();
  return tree;
}
