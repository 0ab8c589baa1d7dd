"""How OpenAI, Anthropic and Gemini count a request."""
