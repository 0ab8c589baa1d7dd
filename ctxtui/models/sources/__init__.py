"""Where an open model's own files come from: a folder, the hub, a GGUF file or Ollama."""
