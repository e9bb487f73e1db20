import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL } from "@codemirror/lang-sql";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic as Mark, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Text } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { type Diagnostic, type Language, PROGRAM, type Program } from "../protocol";
import { datalog } from "./datalog";

/** The engine counts bytes of UTF-8, and the editor units of UTF-16. */
function rangeOf(
  text: Text,
  { line: number, column, length }: Pick<Diagnostic, "line" | "column" | "length">,
): { from: number; to: number } {
  const line = text.line(Math.min(number, text.lines));
  if (!column) return { from: line.from, to: line.to };
  const bytes = new TextEncoder().encode(line.text);
  const position = (offset: number): number =>
    Math.min(line.from + new TextDecoder().decode(bytes.subarray(0, offset)).length, line.to);
  return { from: position(column - 1), to: position(column - 1 + length) };
}

export const isInProgram = (place: { file: string | null; line: number }): boolean =>
  place.file === PROGRAM && place.line > 0;

export class Editor {
  private readonly view: EditorView;
  private language: Language = "datalog";

  constructor(
    parent: HTMLElement,
    private readonly edited: () => void,
  ) {
    this.view = new EditorView({ parent });
  }

  get program(): Program {
    return { language: this.language, text: this.view.state.doc.toString() };
  }

  /** Replaces the text and its history. */
  open({ language, text }: Program): void {
    this.language = language;
    const extensions = [
      // The page takes these two.
      keymap.of([{ key: "Mod-Enter", run: () => true }]),
      EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      language === "sql" ? PostgreSQL.language : datalog,
      syntaxHighlighting(classHighlighter),
      history(),
      lineNumbers(),
      bracketMatching(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Program" }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) this.edited();
      }),
    ];
    this.view.setState(EditorState.create({ doc: text, extensions }));
  }

  append(text: string): void {
    const { doc } = this.view.state;
    const insert = (doc.length ? (doc.line(doc.lines).length ? "\n\n" : "\n") : "") + text;
    const selection = { anchor: doc.length + insert.length };
    this.view.dispatch({ changes: { from: doc.length, insert }, selection, scrollIntoView: true });
  }

  /** Underlines those that have a place in the text. */
  mark(error: Diagnostic | undefined, warnings: Diagnostic[]): void {
    const marks = [...(error ? [error] : []), ...warnings].filter(isInProgram).map((diagnostic): Mark => ({
      ...rangeOf(this.view.state.doc, diagnostic),
      severity: diagnostic === error ? "error" : "warning",
      message: diagnostic.message,
    }));
    this.view.dispatch(setDiagnostics(this.view.state, marks));
  }

  /** Selects a place, or without a column its whole line. */
  reveal(line: number, column = 0, length = 0): void {
    const { from, to } = rangeOf(this.view.state.doc, { line, column, length });
    this.view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    this.view.focus();
  }
}
