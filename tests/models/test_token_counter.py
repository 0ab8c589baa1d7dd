import gc
import sys
import weakref

import pytest

TEMPLATE = "{% for m in messages %}<|open|>{{ m.role }} {{ m.content }}<|end|>{% endfor %}"


@pytest.mark.parametrize("model", ["gpt-4o", "qwen3-8b", None], ids=["hosted", "dialect", "template"])
def test_no_cache_keeps_a_text_after_its_counter_is_gone(laid_out, model_folder, model):
    secret = f"a made-up secret for {model}"
    ours = laid_out(model or model_folder(TEMPLATE), [{"role": "user", "content": secret}])
    assert secret.encode() in b"".join(token.bytes for token in ours.tokens)
    # Strings take no weak references, so count the references to this one.
    text, count = ours.blocks[0].text, weakref.ref(ours.counter.count)
    del ours, secret
    gc.collect()
    assert count() is None
    assert sys.getrefcount(text) == 2  # `text`, and the argument of this call
