"""Train the `learned` normal estimator on generated shapes, and write core/normals/weights.npz.

    pip install "torch>=2.9"
    python scripts/training/normals.py

One thread and about ten minutes. The same seed gives the same weights on the same processor and library versions.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from shapes import training_cloud

from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry.point_tree import sort_cloud
from eigenmesh.core.normals.network import BLOCKS, WEIGHTS
from eigenmesh.core.normals.network_inputs import CANDIDATE_COUNT, FEATURE_COUNT, describe
from eigenmesh.core.normals.scales import SCALE_COUNT, build_pyramid, close_scales, first_flat, wide_scales

WIDTH = 128
COLUMNS = (FEATURE_COUNT, 3 * CANDIDATE_COUNT, 1, 3, 1)
"""An example: features, rival normals, leeway, the true normal, and the typical error on its cloud."""
BATCH = 2048
EXAMPLES_PER_CLOUD = 3000


def examples_of(random: np.random.Generator) -> Array:
    """Rows of `COLUMNS` from one new cloud. Some lack the wide scales, which the estimator may leave out."""
    points, truth = training_cloud(random)
    if len(points) < 100:
        return examples_of(random)
    cloud = sort_cloud(points)
    leaves = np.sort(random.permutation(len(cloud.tree.starts) - 1)[:500]).astype(np.int32)
    scales, ranks = close_scales(cloud.tree, leaves)
    scales += wide_scales(build_pyramid(cloud.tree), leaves, np.ones(ranks.shape[1], bool))
    members = scales[0].neighborhoods.members
    allowed = np.where(random.random(len(members)) < 0.05, random.integers(2, SCALE_COUNT, len(members)), SCALE_COUNT)
    usable = np.arange(len(scales))[:, None] < allowed
    choice = first_flat([scale.fit for scale in scales], usable)
    usable &= np.arange(len(scales))[:, None] <= choice + random.choice(
        [1, 2, SCALE_COUNT], len(choice), p=[0.1, 0.3, 0.6]
    )
    features, candidates, leeway, frame, *_ = describe(scales, ranks, usable, choice)
    truth = np.einsum("ijc,cj->ic", frame.reshape(3, 3, -1), truth[cloud.sources()[members]] @ cloud.axes.T)
    known = np.unique(members, return_index=True)[1]
    known = random.permutation(known[truth[:, known].any(axis=0)])[:EXAMPLES_PER_CLOUD]
    errors = np.arccos(np.abs((candidates[..., known] * truth[:, known]).sum(axis=1)).clip(0, 1))
    typical = np.full(len(members), np.sqrt(np.square(errors).mean(axis=1).min()))
    return np.vstack([features, *candidates, leeway, truth, typical], dtype=np.float16)[:, known].T


def gather_examples(clouds: int, seed: int) -> Array:
    examples, count = np.empty((clouds * EXAMPLES_PER_CLOUD, sum(COLUMNS)), np.float16), 0
    for index in range(clouds):
        rows = examples_of(np.random.default_rng([seed, index]))
        examples[count : count + len(rows)], count = rows, count + len(rows)
    return examples[:count]


def angles(outputs: torch.Tensor, candidates: torch.Tensor, leeway: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The unsigned error, in radians, of the normals that `network.predict` makes of these outputs."""
    shares = outputs[:, :CANDIDATE_COUNT].softmax(dim=1)
    normals = (shares[:, None] @ candidates.view(-1, CANDIDATE_COUNT, 3))[:, 0] + leeway * outputs[:, CANDIDATE_COUNT:]
    across = (torch.linalg.cross(normals, truth).square().sum(dim=1) + 1e-8).sqrt()
    return torch.atan2(across, (normals * truth).sum(dim=1).abs())


class Network(torch.nn.Module):
    """The network of `network.predict`, in a form that can be trained."""

    def __init__(self) -> None:
        super().__init__()
        self.entry, self.exit = torch.nn.Linear(FEATURE_COUNT, WIDTH), torch.nn.Linear(WIDTH, CANDIDATE_COUNT + 3)
        self.gate, self.value, self.merge = (
            torch.nn.ModuleList(torch.nn.Linear(WIDTH, WIDTH) for _ in range(BLOCKS)) for _ in range(3)
        )
        for layer in (*self.merge, self.exit):
            layer.weight.data *= 0.1

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        state = self.entry(features)
        for gate, value, merge in zip(self.gate, self.value, self.merge, strict=True):
            state = state + merge(gate(state).relu() * value(state))
        return self.exit(state)


def train(examples: Array, steps: int, seed: int) -> dict[str, Array]:
    """The arrays of weights.npz. Features are standardised in place, and that is folded into the first layer."""
    torch.manual_seed(seed)
    network, table = Network(), torch.from_numpy(examples)
    some = table[::37, :FEATURE_COUNT].float()
    mean, gain = some.mean(dim=0), 1 / (some.std(dim=0) + 0.05)
    for rows in table[:, :FEATURE_COUNT].split(10_000):
        rows.copy_((rows - mean) * gain)
    hidden = [layer.weight for layer in (network.entry, *network.gate, *network.value, *network.merge)]
    others = [network.exit.weight, *(array for array in network.parameters() if array.ndim == 1)]
    optimizers = torch.optim.Muon(hidden, 0.003, weight_decay=0.05), torch.optim.AdamW(others, 0.001)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 50, 1 - step / steps))
        for optimizer in optimizers
    ]
    for step in range(steps):
        batch = table.index_select(0, torch.randint(len(table), (BATCH,)))
        candidates, leeway, truth, typical = batch[:, FEATURE_COUNT:].float().split(COLUMNS[1:], dim=1)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(batch[:, :FEATURE_COUNT].bfloat16())
        errors = angles(outputs.float(), candidates, leeway, truth)
        # The square follows the gradient of each cloud's RMS angle. The plain angle keeps edges crisp and flats exact.
        loss = (errors.square() / (typical[:, 0] + 0.1) + 0.2 * errors).mean()
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for part in (*optimizers, *schedules):
            part.step()
        if step % 2000 == 0:
            print(f"step {step}: {errors.detach().square().mean().sqrt().rad2deg():.2f} degrees", flush=True)
    arrays = network.state_dict()
    arrays["entry.weight"] = (arrays["entry.weight"] * gain).half()
    arrays["entry.bias"] = arrays["entry.bias"] - arrays["entry.weight"].float() @ mean
    return {name: (array.half() if array.ndim == 2 else array).numpy() for name, array in arrays.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--clouds", type=int, default=1800)
    parser.add_argument("--steps", type=int, default=26_000)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    np.savez(
        arguments.output, **train(gather_examples(arguments.clouds, arguments.seed), arguments.steps, arguments.seed)
    )


if __name__ == "__main__":
    main()
