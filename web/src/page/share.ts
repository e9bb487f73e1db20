// A link holds its program in the fragment, which a browser sends to no server.
import { Failure, type Program } from "../protocol";

const MOST_SHARED_BYTES = 1_000_000;

const tooLarge = (): Failure => new Failure({ code: "limit", message: "a link holds a program of at most 1 MB" });

export async function linkTo({ language, text }: Program): Promise<string> {
  const plain = new Blob([text]);
  if (plain.size > MOST_SHARED_BYTES) throw tooLarge();
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return new URL(`#${language}=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`, location.href)
    .href;
}

/** Undefined if the fragment is not one that holds a program. */
export async function programIn(fragment: string): Promise<Program | undefined> {
  const [, language, base64] = /^#(datalog|sql)=(.*)/.exec(fragment) ?? [];
  if (language !== "datalog" && language !== "sql") return undefined;
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(piece, output) {
      if ((size += piece.length) > MOST_SHARED_BYTES) throw tooLarge();
      output.enqueue(piece);
    },
  });
  try {
    const packed = Uint8Array.from(atob(base64.replaceAll("-", "+").replaceAll("_", "/")), (byte) =>
      byte.charCodeAt(0),
    );
    const plain = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
    return { language, text: await new Response(plain).text() };
  } catch {
    if (size > MOST_SHARED_BYTES) throw tooLarge();
    throw new Failure({ message: "this link is damaged", hint: "It may have been cut short when it was copied." });
  }
}
