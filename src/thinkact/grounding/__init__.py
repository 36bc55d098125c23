"""Whether the observations support an answer, and which sentences do."""
