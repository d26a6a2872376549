"""GPT-2 from transformers on PyTorch, in a bare loop over its key/value cache."""

from functools import cache

import torch
import transformers
from serve import sample_timings, select_and_run, serve
from tokenizers import Tokenizer
from transformers.pytorch_utils import Conv1D

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@cache
def load(directory):
    network = transformers.GPT2LMHeadModel.from_pretrained(directory, dtype=torch.float32).eval()
    return network, Tokenizer.from_file(f"{directory}/tokenizer.json")


@torch.inference_mode()
def greedy(network, prompt, count):
    ids, past, generated = torch.tensor([prompt]), None, []
    for _ in range(count):
        result = network(ids, cache=past, use_cache=True, logits_to_keep=1)
        ids, past = result.logits.argmax(-1), result.cache
        generated.append(ids.item())
    return generated


def generate(model, prompt, count):
    network, tokenizer = load(model)
    ids = tokenizer.encode(prompt).ids
    return select_and_run(lambda: greedy(network, ids, count))


def tune(model):
    """Keeps the layers' weights, and then the head's, in whichever order is faster."""
    network, _ = load(model)

    def measure():
        return min(sample_timings(lambda: greedy(network, [0], 4), 400))

    def flip(modules):
        for module in modules:
            weight = module.weight.data
            module.weight = torch.nn.Parameter(weight.t().contiguous().t() if weight.is_contiguous() else weight.contiguous())

    for modules in [module for module in network.modules() if isinstance(module, Conv1D)], [network.lm_head]:
        before = measure()
        flip(modules)
        if measure() > before:
            flip(modules)


@torch.inference_mode()
def perplexity(model, text):
    network, tokenizer = load(model)
    ids = torch.tensor(tokenizer.encode(text).ids)
    return torch.nn.functional.cross_entropy(network(ids[None, :-1]).logits[0], ids[1:]).exp().item()


def describe():
    return f"PyTorch {torch.__version__} with transformers {transformers.__version__}"


serve(describe=describe, generate=generate, tune=tune, perplexity=perplexity)
