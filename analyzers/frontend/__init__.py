"""Facts from TypeScript, JavaScript, and the scripts of Vue and Svelte files."""
