"""Files in the published layouts, made here from tiny random models."""

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from corpus.errors import CheckError, InputError
from corpus.models import adopt, open_detector

TEXT = "The cat sat near the barn."


def test_draftmarks_tensors_replace_those_of_its_base(tiny, tmp_path):
    base = tiny("roberta", "AutoModelForSequenceClassification", num_hidden_layers=5)
    model = AutoModelForSequenceClassification.from_pretrained(base).eval()
    branch = {
        name: weight.data.add_(torch.randn_like(weight) / 10)
        for name, weight in model.named_parameters()
        if "embeddings" not in name and ".layer.0." not in name
    }
    save_file(branch, file := tmp_path / "branch.safetensors")
    manifest = adopt(file, tmp_path / "out", base)
    human, ai = model(**AutoTokenizer.from_pretrained(base)(TEXT, return_tensors="pt")).logits[0].tolist()
    assert open_detector(tmp_path / "out").predict([TEXT]).scores[0] == pytest.approx(ai - human, abs=1e-4)
    assert manifest.training["parameters"] == sum(tensor.numel() for tensor in branch.values())
    with pytest.raises(CheckError, match="SHA-256"):
        adopt(file, tmp_path / "other", base, sha256="0" * 64)
    with pytest.raises(InputError, match="human and then AI"):
        adopt(file, tmp_path / "other", tiny("roberta", id2label={0: "ai", 1: "human"}))
    branch.popitem()
    save_file(branch, file)
    with pytest.raises(InputError, match="missing, extra"):
        adopt(file, tmp_path / "other", base)


def test_hat_benchs_adapter_and_head_give_their_sentence_scores(tiny, cli, tmp_path):
    from peft import LoraConfig, get_peft_model

    base = tiny("deberta-v2")
    targets = ["query_proj", "key_proj", "value_proj"]
    settings = LoraConfig(r=16, lora_alpha=32, target_modules=targets, init_lora_weights=False)
    model = get_peft_model(AutoModel.from_pretrained(base), settings).eval()
    layers = [torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Dropout(0.1), torch.nn.Linear(256, 1)]
    head = torch.nn.Sequential(*layers).eval()
    tokenizer = AutoTokenizer.from_pretrained(base)
    model.save_pretrained(tmp_path / "hat" / "adapter")
    tokenizer.save_pretrained(tmp_path / "hat" / "tokenizer")
    torch.save(head.state_dict(), tmp_path / "hat" / "head.pt")
    assert cli("adopt", tmp_path / "hat", "--out", tmp_path / "out")[0] == 0
    states = model(input_ids=tokenizer(TEXT, return_tensors="pt").input_ids).last_hidden_state[0, 1:-1]
    (marks,) = open_detector(tmp_path / "out").predict([TEXT]).sentences
    assert marks == pytest.approx(head(states.mean(0)).tolist(), abs=1e-4)
