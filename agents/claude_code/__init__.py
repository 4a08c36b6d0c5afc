"""Claude Code as an agent, on Anthropic or on Kimi."""
