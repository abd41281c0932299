import json
from pathlib import Path
from typing import Any

from voice.stt.network.weights import Weights


def read_config(folder: Path) -> dict[str, Any]:
    """A model's `config.json`, made whole.

    Fine-tuned models can lack the lists of tokens, and distilled ones name their teacher's heads.
    """
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    weights = Weights(folder / "model.bin")
    layers, heads = len(weights.layers("decoder")), int(weights["decoder/num_heads"])
    named = config.get("alignment_heads")
    if not (named and all(layer < layers and head < heads for layer, head in named)):
        named = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    lists = {
        name: config.get(name) or [] for name in ("suppress_ids", "suppress_ids_begin", "lang_ids")
    }
    return config | lists | {"alignment_heads": named}
