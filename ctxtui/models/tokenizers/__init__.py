"""The tokenizer back ends, behind one protocol."""
