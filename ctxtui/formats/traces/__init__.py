"""Recordings of model calls: HTTP archives and OpenTelemetry traces."""
