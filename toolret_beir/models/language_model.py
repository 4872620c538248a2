"""A local causal language model with a chat template."""

from typing import Any

from toolret_beir.core.errors import ToolretError, first_line
from toolret_beir.core.hardware import gpus
from toolret_beir.models.files import ModelFiles

Messages = list[dict[str, str]]


class LanguageModel:
    def __init__(self, model: ModelFiles) -> None:
        self.name = model.name
        with model.loading():
            from transformers import AutoModelForCausalLM, AutoTokenizer

            options: dict[str, Any] = {"trust_remote_code": model.trust_remote_code}
            self.tokenizer = AutoTokenizer.from_pretrained(model.folder, **options)
            if not self.tokenizer.chat_template:
                raise ToolretError(f"{model.name} has no chat template. Choose an instruction-tuned model.")
            network = AutoModelForCausalLM.from_pretrained(
                model.folder, dtype="auto" if gpus() else "float32", **options
            )
            self.network = network.to(gpus()[0] if gpus() else "cpu").eval()
            model.take_in(self.network, self.tokenizer)
        self.context_length: int = getattr(self.network.config.get_text_config(), "max_position_embeddings", 2048)

    def chat_text(self, messages: Messages) -> str:
        from jinja2 import TemplateError

        try:
            options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
            return str(self.tokenizer.apply_chat_template(messages, **options))
        except TemplateError as error:
            raise ToolretError(
                f"The chat template of {self.name} refuses the prompt ({first_line(error)}). "
                "Pass a prompt file that suits it, such as one with no `system`."
            ) from None

    def tokens(self, text: str) -> list[int]:
        # The chat template writes the special tokens itself.
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))
