// Highlighting for Datalog, in the editor and wherever a fact, a rule or a plan is shown.
import { StreamLanguage, type StringStream } from "@codemirror/language";
import { classHighlighter, highlightCode } from "@lezer/highlight";
import { RESERVED } from "../words";
import { html } from "./dom";

const TYPES = /^(number|unsigned|float|symbol)$/;

function token(stream: StringStream, state: { inComment: boolean }): string | null {
  if (state.inComment || stream.match("/*")) {
    state.inComment = !stream.match(/^.*?\*\//);
    if (state.inComment) stream.skipToEnd();
    return "comment";
  }
  if (stream.eatSpace()) return null;
  if (stream.match(/^\/\/.*/)) return "comment";
  if (stream.match(/^"(\\.|[^"\\])*"?/)) return "string";
  if (stream.match(/^\d(\w|\.\d)*/)) return "number";
  if (!stream.string.charAt(stream.pos - 1).trim() && stream.match(/^\.[a-z_]+/)) return "keyword";
  if (stream.match(/^(:-|\?-|!(?!=))/)) return "keyword";
  if (stream.match(/^[:@$]?[A-Za-z_](\w|[.#]\w)*/)) {
    if (TYPES.test(stream.current())) return "typeName";
    if (RESERVED.has(stream.current())) return "keyword";
    return stream.peek() === "(" ? "labelName" : "variableName";
  }
  stream.next();
  return "punctuation";
}

export const datalog = StreamLanguage.define({
  name: "datalog",
  startState: () => ({ inComment: false }),
  token,
  languageData: { commentTokens: { line: "//" } },
});

const LONGEST_HIGHLIGHTED = 50_000;

export function highlighted(text: string): HTMLElement {
  if (text.length > LONGEST_HIGHLIGHTED) return html("code", {}, text);
  const code = html("code");
  highlightCode(
    text,
    datalog.parser.parse(text),
    classHighlighter,
    (part, classes) => code.append(classes ? html("span", { class: classes }, part) : part),
    () => code.append("\n"),
  );
  return code;
}
