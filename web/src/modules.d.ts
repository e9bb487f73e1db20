// What build.js resolves.

declare module "*.dl" {
  const text: string;
  export default text;
}

declare module "*.sql" {
  const text: string;
  export default text;
}

declare module "emscripten-engine" {
  export interface Instance {
    HEAPU8: Uint8Array;
    FS: {
      mkdir(path: string): void;
      chdir(path: string): void;
      chmod(path: string, mode: number): void;
      unlink(path: string): void;
      writeFile(path: string, contents: Uint8Array, options: { canOwn: boolean }): void;
    };
    _malloc(bytes: number): number;
    _free(pointer: number): void;
    [exported: `_web_${string}`]: (...parameters: (number | bigint)[]) => number | bigint;
  }

  export default function instantiate(options: {
    instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void): object;
    receive(kind: string, json: Uint8Array): void;
  }): Promise<Instance>;
}

declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}
