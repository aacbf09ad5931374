"""The three agents: score takes readings, label takes what people say, and learn owns models."""
