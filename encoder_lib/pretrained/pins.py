"""Which bytes a model's files must hold. `huggingface_hub` checks only a download's length."""

import re
from hashlib import file_digest, sha1, sha256
from pathlib import Path

REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}
#: As the hub gives them in its ETags: git's hash of a small file, and SHA-256 of a large one.
DIGESTS = {
    "sentence-transformers/all-MiniLM-L6-v2": {
        "config.json": "72b987fd805cfa2b58c4c8c952b274a11bfd5a00",
        "tokenizer.json": "cb202bfe2e3c98645018a6d12f182a434c9d3e02",
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
    "facebook/detr-resnet-50": {
        "config.json": "8e72455267269939d4666a169a4240311bd02ab7",
        "preprocessor_config.json": "414dfcd4653475c1080e92b0b95d81ff649988e6",
        "model.safetensors": "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    },
}


def matches(name: str, file: str, path: Path, etag: str = "") -> bool:
    """Whether `path`, in the cache, has its pinned digest, or else the one that the hub gave.

    The cache's links lead to files named by their ETags. An ETag that is no digest refutes nothing.
    """
    given = path.readlink().name if path.is_symlink() else etag
    digest = DIGESTS.get(name, {}).get(file, given)
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", digest):
        return True
    start = sha256() if len(digest) == 64 else sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as content:
        return file_digest(content, lambda: start).hexdigest() == digest
