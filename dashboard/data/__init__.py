"""Pages for analysts: segments, exports, the report and imports."""
