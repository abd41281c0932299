"""ElevenLabs' real SDK on a loopback stand-in, and OmniVoice's real code on random weights."""

from contextlib import aclosing, asynccontextmanager

import pytest

from benchmarks.elevenlabs_stand_in import ElevenLabsStandIn
from benchmarks.loopback import serving
from tests.support.client import Client
from voice.tts.backends.elevenlabs import ElevenLabs, ElevenLabsConfig
from voice.tts.config import TtsConfig
from voice.tts.socket.service import TtsService

KEY = "sk-very-secret"


async def collect(synthesiser, utterance):
    async with aclosing(synthesiser.speak(utterance)) as speech:
        return [event async for event in speech]


@asynccontextmanager
async def tts_service(backend):
    """A client of the backend's service, as the environment configures it."""
    service = TtsService(backend, TtsConfig())
    await service.start()
    try:
        async with serving(service) as url, Client(url) as client:
            client.service = service
            yield client
    finally:
        await service.close()


@pytest.fixture
async def upstream(monkeypatch):
    stand_in = ElevenLabsStandIn()
    async with serving(stand_in) as stand_in.url:
        monkeypatch.setenv("ELEVENLABS_BASE_URL", stand_in.url)
        monkeypatch.setenv("ELEVENLABS_API_KEY", f"{KEY}\n")
        yield stand_in


@pytest.fixture
async def elevenlabs(upstream):
    backend = ElevenLabs(ElevenLabsConfig(), 24_000)
    yield backend
    await backend.close()


@pytest.fixture(scope="session")
def tiny_omnivoice(tmp_path_factory):
    import torch
    import transformers
    from omnivoice import OmniVoice, OmniVoiceConfig
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("omnivoice")
    llm = transformers.Qwen3Config(
        vocab_size=1025,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=16,
    )
    OmniVoice(OmniVoiceConfig(llm_config=llm)).save_pretrained(folder)

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: i for i, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)

    ratios = [8, 5, 4, 2, 3]
    codec = transformers.HiggsAudioV2TokenizerConfig(
        target_bandwidths=[2],
        codebook_dim=8,
        acoustic_model_config=transformers.DacConfig(
            encoder_hidden_size=4,
            decoder_hidden_size=64,
            hidden_size=16,
            downsampling_ratios=ratios,
            upsampling_ratios=ratios,
        ),
        semantic_model_config=transformers.HubertConfig(
            hidden_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=32,
            conv_dim=[8] * 7,
            mask_time_prob=0,
        ),
    )
    codec_folder = folder / "audio_tokenizer"
    transformers.HiggsAudioV2TokenizerModel(codec).save_pretrained(codec_folder)
    extractor = transformers.DacFeatureExtractor(sampling_rate=24_000, hop_length=960)
    extractor.save_pretrained(codec_folder)
    return str(folder)
