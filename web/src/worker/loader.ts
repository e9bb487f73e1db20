// Writes the statements that load a dropped file. For a CSV file's declaration, SQL's read_csv finds the columns.
import type { Column, DataFile, Language } from "../protocol";
import { freeName } from "../words";
import { Database } from "./database";

const DELIMITERS = [",", ";", "\t", "|"];
const FIRST_LINE_BYTES = 1 << 16;

const sqlString = (text: string): string => `'${text.replaceAll("'", "''")}'`;
const datalogString = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\t", "\\t")}"`;

/** The first line that is not blank. */
function firstLine(file: DataFile): string {
  const start = new FileReaderSync().readAsArrayBuffer(file.contents.slice(0, FIRST_LINE_BYTES));
  return /^.*\S.*$/m.exec(new TextDecoder().decode(start))?.[0] ?? "";
}

function columnsOf(source: string): Column[] {
  const scratch = new Database();
  try {
    scratch.command(`SELECT * FROM ${source} LIMIT 0`);
    return scratch.page(scratch.answer ?? "", 0, 0).columns;
  } finally {
    scratch.close();
  }
}

/** Datalog has no NULL, so a column with an empty field stays text. */
function datalogType(column: Column): string {
  if (!column.isNumeric || column.isNullable) return "symbol";
  return /^(INTEGER|BIGINT)/.test(column.type) ? "number" : "float";
}

export function loader(language: Language, file: DataFile, relation: string, hasHeader?: boolean): string {
  const line = firstLine(file);
  const isFacts = /\.facts$/i.test(file.name);
  const filename = `filename=${datalogString(file.name)}`;
  if (isFacts && language === "datalog") {
    const columns = line.split("\t").map(() => "_");
    return `.decl ${relation}(${columns.join(", ")})\n.input ${relation}(${filename})\n`;
  }

  const header = isFacts ? false : hasHeader;
  const options = [sqlString(file.name)];
  if (header !== undefined) options.push(`header = ${header}`);
  if (isFacts) options.push("delimiter = '\\t'");
  const source = `read_csv(${options.join(", ")})`;
  if (language === "sql") return `CREATE TABLE "${relation}" AS SELECT * FROM ${source};\n`;

  const columns = columnsOf(source);
  const unquoted = line.replace(/"[^"]*"/g, "");
  const delimiter = DELIMITERS.find((mark) => unquoted.split(mark).length === columns.length) ?? ",";
  const names: string[] = [];
  for (const column of columns) names.push(freeName(column.name, (name) => names.includes(name)));
  const declared = names.map((name, i) => `${name}: ${datalogType(columns[i])}`);
  const parameters = [filename, "rfc4180=true", `headers=${header ?? true}`];
  if (delimiter !== ",") parameters.push(`delimiter=${datalogString(delimiter)}`);
  return `.decl ${relation}(${declared.join(", ")})\n.input ${relation}(${parameters.join(", ")})\n`;
}
