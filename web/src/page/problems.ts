// Errors and warnings, in words.
import type { Diagnostic } from "../protocol";
import { button, counted, html, sentence } from "./dom";
import { type Editor, isInProgram } from "./editor";

const SHOWN_WARNINGS = 5;

function problem(severity: string, diagnostic: Diagnostic, editor?: Editor): HTMLElement {
  const { file, line, column, length, message, hint, excerpt } = diagnostic;
  const isInText = isInProgram(diagnostic);
  const isInFile = line > 0 && !isInText && file !== "query";
  return html(
    "div",
    { class: `problem ${severity}` },
    isInText && editor && button({ class: "place" }, () => editor.reveal(line, column, length), `line ${line}`),
    isInFile && html("span", { class: "place" }, `${file}, line ${line}`),
    html("strong", {}, sentence(message)),
    isInFile && html("code", {}, excerpt),
    hint !== "" && html("span", { class: "hint" }, hint),
  );
}

/** With an editor, places in the program lead to it. */
export function problems(error: Diagnostic | undefined, warnings: Diagnostic[], editor?: Editor): HTMLElement[] {
  const shown = warnings.slice(0, SHOWN_WARNINGS).map((warning) => problem("warning", warning, editor));
  if (warnings.length > SHOWN_WARNINGS)
    shown.push(html("div", { class: "problem warning" }, counted(warnings.length - SHOWN_WARNINGS, "more warning")));
  return error ? [problem("error", error, editor), ...shown] : shown;
}
