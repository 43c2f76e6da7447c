"""Records training steps that torch.compile has compiled, and counts its kernels by their `global` verdict.

Recording needs PyTorch, torchvision, transformers and a GPU. A record that is already in the folder needs none of them.
"""

import argparse
import importlib
import json
import os
import sys
from collections import Counter
from pathlib import Path

from harness import toolkit
from harness.command import Json
from harness.paths import SYNCPROVE

# Each model with fixed sizes, and with a batch and a length that are known only at run time.
STEPS = ("transformer", "transformer-dynamic", "convnet", "convnet-dynamic")
OUTCOMES = ("proved", "proved_if", "unproved", "faulty")


def run_step(step: str) -> None:
    torch = importlib.import_module("torch")
    is_dynamic = step.endswith("-dynamic")
    if step.startswith("transformer"):
        transformers = importlib.import_module("transformers")
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=2, use_cache=False)).cuda()
        inputs = torch.randint(50257, (8, 384), device="cuda")
        labels = inputs.roll(-1, 1).flatten()
    else:
        model = importlib.import_module("torchvision").models.resnet18().cuda()
        inputs = torch.randn(32, 3, 224, 224, device="cuda")
        labels = torch.randint(1000, (32,), device="cuda")

    def loss_of(inputs: object, labels: object) -> object:
        with torch.autocast("cuda", torch.bfloat16):
            outputs = model(inputs)
            scores = getattr(outputs, "logits", outputs)
            return torch.nn.functional.cross_entropy(scores.flatten(0, -2), labels)

    if is_dynamic:
        torch._dynamo.mark_dynamic(inputs, [0, 1] if inputs.dim() == 2 else 0)
        torch._dynamo.mark_dynamic(labels, 0)
    optimizer = torch.optim.AdamW(model.train().parameters())
    torch.compile(loss_of)(inputs, labels).backward()
    torch.compile(optimizer.step)()
    torch.cuda.synchronize()


def record(step: str, folder: Path) -> Path:
    launches = folder / f"{step}.json"
    if not launches.exists():
        caches = {"TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), "TRITON_CACHE_DIR": str(folder / "triton")}
        program = [sys.executable, __file__, str(folder), "--step", step]
        # PyTorch's own kernels have no PTX, which makes the status 2.
        toolkit.run([SYNCPROVE, "run", "--record", launches, "--", *program], accept=(0, 1, 2), env=os.environ | caches)
    return launches


def outcome_of(kernel: Json) -> str:
    verdict: str = kernel["properties"]["global"]
    return "proved_if" if verdict == "unproved" and kernel.get("proved_if") else verdict


def judge(launches: Path) -> dict[str, str]:
    """By name. The autotuner launches several forms of a kernel, and the worst one counts."""
    command: toolkit.Command = [SYNCPROVE, "check", "--launches", launches, "--no-cache", "--format", "json"]
    outcomes: dict[str, str] = {}
    for kernel in json.loads(toolkit.run(command, accept=(0, 1, 2)).stdout)["kernels"]:
        if kernel["name"].startswith("triton_"):
            known = outcomes.get(kernel["name"], OUTCOMES[0])
            outcomes[kernel["name"]] = max(known, outcome_of(kernel), key=OUTCOMES.index)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", choices=STEPS, help="just this step")
    parser.add_argument("--step", choices=STEPS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        run_step(options.step)
        return
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Step | Kernels | Proved | Under `proved_if` | Unproved | Faulty |\n|---|--:|--:|--:|--:|--:|")
    rest = []
    for step in [options.only] if options.only else STEPS:
        outcomes = judge(record(step, options.folder))
        counts = Counter(outcomes.values())
        print(f"| {step} | {len(outcomes)} | {' | '.join(str(counts[one]) for one in OUTCOMES)} |", flush=True)
        rest += [f"{step}: {name} is {one}" for name, one in outcomes.items() if one in OUTCOMES[2:]]
    print("", *rest, sep="\n")


if __name__ == "__main__":
    main()
