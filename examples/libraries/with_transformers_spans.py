from transformers import DataCollatorForPermutationLanguageModeling as Collator
from with_transformers import TOKENIZER


def spans(tokens, rate, longest, tensors="pt"):
    return Collator(TOKENIZER, rate, longest, tensors)([tokens])["labels"][0] != -100


def numpy_spans(tokens, rate, longest):
    return spans(tokens, rate, longest, "np")
