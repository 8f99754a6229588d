"""Vue, Svelte, Astro and Angular, whose components plain TypeScript cannot read."""
