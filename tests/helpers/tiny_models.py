"""Real architectures with small random weights, for tests of machinery rather than of quality."""

import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from tests.helpers.samples import CROSS_ENCODER, MINILM, SMOLLM
from toolret_beir.models.files import find_model

SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def _shrunk(name, architecture, folder, **sizes):
    original = find_model(name).folder
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(original, initializer_range=0.3, **SMALL | sizes)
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
    return _shrunk(SMOLLM, AutoModelForCausalLM, folder / "chat-model", num_key_value_heads=2, head_dim=16)
