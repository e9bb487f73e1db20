import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const emscripten = ["mergeInto", "LibraryManager", "Module", "HEAPU8", "UTF8ToString", "stringToUTF8", "patterns"];

export default defineConfig(
  js.configs.recommended,
  ts.configs.strict,
  {
    files: ["src/**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    files: ["engine/host.js"],
    languageOptions: { globals: Object.fromEntries(emscripten.map((name) => [name, "readonly"])) },
  },
);
