"""One module per way of describing LLM work on spans. A span may carry several at once.

Each module offers `classify(span)`, giving a step's kind and name or None, and the keys under which it keeps things.
"""
