"""Finds models on disk, and fetches and converts those that are missing."""

import atexit
import hashlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

import platformdirs
import structlog
from filelock import FileLock
from huggingface_hub import snapshot_download

from voice.config import PACKAGES, Config, Folder
from voice.failure import Failure

log = structlog.get_logger()

_SIDE_FILES = [
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "preprocessor_config.json",
]


class HubConfig(Config):
    commcoach_model_dir: Folder = platformdirs.user_cache_path("commcoach") / "models"


@dataclass(frozen=True)
class Model:
    """A hub name or a path, with the setting that chose it, for error messages."""

    name: str
    setting: str

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except Failure:
            raise
        except Exception as error:
            # The detail can hold paths and URLs, so only the operator's log gets it.
            log.error("model.unavailable", model=self.name, cause=str(error))
            raise Failure(
                "model_unavailable",
                f"The model {self.name} could not be fetched or loaded ({type(error).__name__}). "
                f"Check the server's log and connection, or change {self.setting}.",
            ) from error


def cache_folder(name: str) -> Path:
    return HubConfig().commcoach_model_dir.expanduser().resolve() / name.replace("/", "--")


def is_on_disk(model: Model, weights: str) -> bool:
    return _ctranslate2_home(model, weights).exists()


def ctranslate2_folder(model: Model, weights: str) -> Path:
    """The model in CTranslate2's format. Once it is on disk, this needs no network."""
    home = built_once(_ctranslate2_home(model, weights), partial(_install, model, weights))
    if not (home / "tokenizer.json").exists():
        # faster-whisper would quietly download another model's tokenizer.
        raise Failure(
            "model_unavailable",
            f"The model {model.name} has no tokenizer.json. Add it, or change {model.setting}.",
        )
    return home


def built_once(home: Path, build: Callable[[Path], None]) -> Path:
    """Has `build` create the folder, unless it exists. It appears whole or not at all."""
    if not home.exists():
        home.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{home}.lock"), tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            if not home.exists():
                build(built := Path(scratch) / "model")
                built.rename(home)
    return home


def run_converter(module: str, *arguments: str | Path) -> None:
    """In a process of its own, which takes its gigabyte of memory with it when it ends."""
    command = [sys.executable, "-m", module, *arguments]
    with Popen(command, cwd=PACKAGES, text=True, stdout=PIPE, stderr=STDOUT) as child:  # noqa: S603
        atexit.register(child.kill)  # The thread that waits here does not hold up an exit.
        try:
            printed, _ = child.communicate()
        finally:
            child.kill()
            atexit.unregister(child.kill)
    if child.returncode:
        raise RuntimeError(f"Conversion failed: {printed[-500:]}")


def _derived_folder(source: Path, kind: str) -> Path:
    """Where a conversion of the folder belongs. Replacing one of its files leads to a new one."""
    contents = sorted((str(file), file.stat().st_mtime_ns) for file in source.resolve().iterdir())
    digest = hashlib.sha256(repr(contents).encode()).hexdigest()[:12]
    return cache_folder(f"{source.name}-{digest}-{kind}")


def _ctranslate2_home(model: Model, weights: str) -> Path:
    folder = Path(model.name).expanduser()
    if (folder / "model.bin").is_file():
        return folder
    if folder.is_dir():
        return _derived_folder(folder, weights)
    return cache_folder(f"{model.name}-{weights}")


def _install(model: Model, weights: str, target: Path) -> None:
    source = Path(model.name).expanduser()
    if not source.is_dir():
        source = _download(model.name)
    if (source / "model.bin").exists():
        shutil.copytree(source, target)
    else:
        log.info("model.converting", model=model.name)
        _convert(source, target, weights)


def _download(name: str) -> Path:
    log.info("model.fetching", model=name)
    wanted = ["*.json", "*.txt", "*.jinja", "model*.safetensors", "model.bin"]
    folder = Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*fp32*", "*/*"]))
    if not any(folder.glob("model*.safetensors")) and not (folder / "model.bin").exists():
        snapshot_download(name, allow_patterns=["pytorch_model*.bin"])
    return folder


def _convert(source: Path, target: Path, weights: str) -> None:
    options = "--model", source.resolve(), "--output_dir", target, "--quantization", weights
    run_converter("ctranslate2.converters.transformers", *options)
    for name in _SIDE_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
