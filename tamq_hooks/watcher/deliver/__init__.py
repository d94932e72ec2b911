"""How mail gets into a pane: a table that chooses a route, and one module for each route."""
