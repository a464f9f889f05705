"""OpenAI-compatible services and servers: what to send, how to read the answer, and the two ways to ask."""
