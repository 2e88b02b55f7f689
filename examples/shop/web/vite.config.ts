import { defineConfig } from "vite";

// The page and the API share an origin, so the backend needs no CORS.
export default defineConfig({
  server: { proxy: { "/api": "http://127.0.0.1:8000" } },
});
