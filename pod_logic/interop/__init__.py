"""Gymnasium, exports, drawing and editor support."""
