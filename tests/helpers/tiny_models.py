"""Real architectures with small random weights, for tests of machinery rather than of quality."""

import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from tests.helpers.samples import CROSS_ENCODER, MINILM
from toolret_beir.models.files import find_model

SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _shrunk(name, architecture, folder):
    original = find_model(name).folder
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(original, initializer_range=0.3, **SMALL)
    architecture.from_config(config, dtype="float32").save_pretrained(folder)
    AutoTokenizer.from_pretrained(original).save_pretrained(folder)
    return folder


def embedder(folder):
    encoder = _shrunk(MINILM, AutoModel, folder / "encoder")
    SentenceTransformer(str(encoder)).save(str(folder / "embedder"), create_model_card=False)
    return folder / "embedder"


def reranker(folder):
    return _shrunk(CROSS_ENCODER, AutoModelForSequenceClassification, folder / "reranker")


def chat_model(folder):
    """A Llama with GPT-2's vocabulary, since a mirror of the Hub may hold no chat model."""
    marks = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2", chat_template=CHATML, **marks)
    ids = {f"{name}_id": tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()}
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        "llama", vocab_size=len(tokenizer), max_position_embeddings=8192, initializer_range=0.3, **SMALL, **ids
    )
    for part in (AutoModelForCausalLM.from_config(config, dtype="float32"), tokenizer):
        part.save_pretrained(folder / "chat-model")
    return folder / "chat-model"
