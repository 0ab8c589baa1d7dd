"""Gives the makers' own token ids for a conversation. Run by another Python, which has their packages.

It reads a job as JSON, and prints a list of ids for each of its conversations or texts.
"""

import json
import sys
from pathlib import Path


def transformers(job):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(job["folder"])
    for messages in job["conversations"]:
        yield tokenizer.apply_chat_template(messages, tools=job["tools"], add_generation_prompt=True)["input_ids"]


def mistral_common(job):
    from mistral_common.protocol.instruct.request import ChatCompletionRequest
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    tokenizer = MistralTokenizer.v3(is_tekken=job["tekken"])
    for messages in job["conversations"]:
        yield tokenizer.encode_chat_completion(ChatCompletionRequest.from_openai(messages, job["tools"])).tokens


def llama_models(job):
    import llama_models
    from llama_models.llama3.tokenizer import Tokenizer

    tokenizer = Tokenizer(Path(llama_models.__file__).parent / "llama3" / "tokenizer.model")
    for text in job["texts"]:
        yield tokenizer.encode(text, bos=False, eos=False, allowed_special="all")


def qwen_agent(job):
    from importlib.util import find_spec
    from runpy import run_path

    # Importing the package would import every library that its agents use.
    module = Path(find_spec("qwen_agent").origin).parent / "utils" / "tokenization_qwen.py"
    sys.modules["qwen_agent.log"] = type(sys)("qwen_agent.log")
    sys.modules["qwen_agent.log"].logger = None
    tokenizer = run_path(str(module))["tokenizer"]
    for text in job["texts"]:
        yield tokenizer.encode(text)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    print(json.dumps(list(globals()[job["package"]](job))))
