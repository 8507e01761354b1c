"""Real transformers models, small enough to train in seconds."""

import json

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

import radonc_core
from outside.colours import COLOURS

# As in many chat models, a turn ends with another token than `eos`, and padding is `eos`.
TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
SPECIAL = ["<|endoftext|>", "<|user|>", "<|assistant|>", "<|end|>"]
CHART_WORDS = (
    "Plan treatment for this cervical cancer patient Reason one step line then give the tags that apply modality ebrt "
    "brachytherapy surgery systemic observation intent definitive adjuvant palliative dose fractions concurrent chemo "
    "boost nodal stage nodes margin invasion group Prefer pelvic radiotherapy"
)


def build(folder, architecture, **config):
    # Fixed words, so that a change to the charts does not change the model that the toy task starts from.
    texts = [*CHART_WORDS.split(), *COLOURS, *COLOURS.values()] * 20
    texts += [f" {word}" for word in CHART_WORDS.split()] * 20
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    bpe.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=640, special_tokens=SPECIAL, initial_alphabet=alphabet)
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe, eos_token=SPECIAL[0], pad_token=SPECIAL[0], chat_template=TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    shape = {
        "vocab_size": 640, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2,
        "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 1024,
        "tie_word_embeddings": True, "initializer_range": 0.05, "bos_token_id": 0, "eos_token_id": 0,
    }  # fmt: skip
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **shape | config)).save_pretrained(folder)
    return folder


def train(model, settings=None, **arguments):
    """A run of the toy task in float32."""
    defaults = {
        "model.precision": "fp32",
        "eval.max_new_tokens": 8,
        "sft": {"steps": 4, "batch_size": 16, "learning_rate": 1e-3},
        "grpo": {"steps": 3, "prompts_per_step": 4, "learning_rate": 1e-3, "max_new_tokens": 8},
    }
    arguments = {"env": "colours", "backend": "hf"} | arguments
    return radonc_core.run(model=model, overrides=defaults | (settings or {}), **arguments)


def metrics(folder, stage):
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [row for row in rows if row["stage"] == stage]


def plain_logprobs(module, prompt, completion, temperature=1.0):
    """The textbook way: one whole sequence, no cache, no padding."""
    ids = torch.tensor([[*prompt, *completion]])
    with torch.no_grad():
        logprobs = (module(ids).logits[0, len(prompt) - 1 : -1] / temperature).log_softmax(-1)
    return logprobs.gather(-1, ids[0, len(prompt) :, None])[:, 0].tolist()
