"""The browser's side of play and replay: a local server, and the pages in `static`."""
