from plain_samplers import VOCABULARY
from transformers import BertTokenizer, DataCollatorForLanguageModeling

TOKENIZER = BertTokenizer(VOCABULARY)


def masked(tokens, rate):
    batch = DataCollatorForLanguageModeling(TOKENIZER, mlm_probability=rate)([tokens])
    return batch["input_ids"][0], batch["labels"][0]
