// Makes app/dashboard/vendor/query.js, as TanStack Query publishes no build for browsers.
import { build } from "esbuild";

const EXPORTS = "QueryClient, useQuery";
const VENDORED = { preact: "./preact.js", "preact/hooks": "./preact-hooks.js" };

// Hooks work only with the one copy of Preact that draws the page.
const shareVendoredPreact = {
  name: "share-vendored-preact",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^preact(\/hooks)?$/ }, ({ path }) => ({
      path: VENDORED[path],
      external: true,
      sideEffects: false,
    })),
};

await build({
  stdin: { contents: `export { ${EXPORTS} } from "@tanstack/preact-query";`, resolveDir: "." },
  outfile: "app/dashboard/vendor/query.js",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  plugins: [shareVendoredPreact],
  define: { "process.env.NODE_ENV": '"production"' },
});
