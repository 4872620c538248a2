"""Finding a model and running it: embedders, language models and their prompts."""
