"""Train Denoise on generated meshes, and write core/denoising/weights.npz.

    pip install "torch>=2.9" manifold3d pymeshlab scikit-image
    python scripts/training/denoising.py

Two processes and about ten minutes. Meshes, noise and starting weights all come from the seed.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from denoising_examples import Example, ScanSource, Source, UnevenSource, joined, noise_level, with_noise
from denoising_gradients import NormalFiltering, Pass, VertexUpdate, tensors_of
from numpy.random import Generator
from shapes import area_vectors, log_uniform
from threadpoolctl import threadpool_limits

from eigenmesh.core.arrays import Array
from eigenmesh.core.denoising.cascade import SENSOR, WHITE
from eigenmesh.core.denoising.halfedge_features import FEATURE_COUNT, measure_features, measure_roughness
from eigenmesh.core.denoising.message_passing import HIDDEN, STATE, WEIGHTS, Layer
from eigenmesh.core.denoising.normal_filtering import OUTPUT_COUNT, OVER_RELAXATION, STAGES, decode_weights
from eigenmesh.core.vectors import unit_rows


class Sources(NamedTuple):
    dense: list[Source]
    coarse: list[Source]
    intricate: list[Source]
    scans: list[ScanSource]

    def scan(self, random: Generator) -> ScanSource:
        return self.scans[random.integers(len(self.scans))]


class Network(torch.nn.Module):
    """The network of `run_network`, in a form that can be trained."""

    def __init__(self, layers: int, outputs: int) -> None:
        super().__init__()

        def weights(rows: int, columns: int, gain: float) -> torch.nn.ParameterList:
            return torch.nn.ParameterList(torch.randn(rows, columns) * gain / rows**0.5 for _ in range(layers))

        self.halfedge, self.merge = weights(FEATURE_COUNT, HIDDEN, 0.8), weights(HIDDEN, STATE, 0.15)
        self.own, self.other = weights(STATE, HIDDEN, 0.5), weights(STATE, HIDDEN, 0.5)
        self.exit = torch.nn.Parameter(torch.zeros(HIDDEN, outputs))

    def forward(self, features: Array, neighbors: Array, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        for index, layer in enumerate(zip(self.halfedge, self.own, self.other, self.merge, strict=True)):
            exit = self.exit if index == len(self.halfedge) - 1 else torch.empty(HIDDEN, 0)
            state, outputs = Pass.apply(features, neighbors, state, exit, *layer)
        return outputs.T.contiguous().view(-1, len(state), 3), state

    def arrays(self, name: str) -> dict[str, Array]:
        parts = {part: torch.stack(list(getattr(self, part))) for part in Layer._fields} | {"exit": self.exit}
        return {f"{name}.{part}": tensor.detach().half().numpy() for part, tensor in parts.items()}


def lengths(vectors: torch.Tensor, floor: float) -> torch.Tensor:
    return ((vectors * vectors) @ torch.ones(3) + floor**2).sqrt()


def estimator_loss(estimator: Network, random: Generator, sources: Sources) -> torch.Tensor:
    """It says whether there is noise, how far off its first guess is, how sure that is, and if a sensor made it."""
    examples = [sources.scan(random).example(random, 500)]
    if random.random() < 0.3:  # A grid of triangles is no sign of noise.
        examples.append(with_noise(random, *sources.scan(random).patch(random, 300), 0.0))
    for _ in range(7):
        is_coarse = random.random() < 0.42
        level = noise_level(random) if random.random() < (0.25 if is_coarse else 0.68) else 0.0
        meshes = sources.coarse if is_coarse else sources.dense
        examples.append(with_noise(random, *meshes[random.integers(len(meshes))].patch(random, 400), level))
    batch, graph = joined(examples)
    guess = measure_roughness(graph, batch.noisy)[1]
    features = measure_features(graph, batch.noisy, batch.noisy, None, guess).features
    odds, correction, doubt, kind = estimator(features, graph.neighbors, torch.zeros(len(guess), STATE))[0].sum(dim=2)
    is_noisy, truth = (torch.tensor(array).float() for array in (batch.level > 1e-3, np.log(batch.noise / guess)))
    misfit = (correction - truth).abs() * (-doubt).exp() + doubt
    is_scan = (torch.arange(len(guess)) < len(examples[0].triangles)).float()
    cross_entropy = torch.nn.functional.binary_cross_entropy_with_logits
    return cross_entropy(odds, is_noisy) + 0.3 * ((is_noisy * misfit).mean() + cross_entropy(kind, is_scan, is_noisy))


def white_examples(random: Generator, sources: Sources) -> list[Example]:
    examples = []
    for _ in range(5):
        meshes, share = (sources.coarse, 0.3) if random.random() < 0.07 else (sources.dense, 1.0)
        patch = meshes[random.integers(len(meshes))].patch(random, 640)
        examples.append(with_noise(random, *patch, share * noise_level(random)))
    return examples


def sensor_examples(random: Generator, sources: Sources) -> list[Example]:
    """Fewer and larger patches, since the lumps are wider."""
    return [sources.scan(random).example(random, 1300) for _ in range(3)]


def stages_loss(stages: torch.nn.ModuleList, random: Generator, examples: list[Example]) -> torch.Tensor:
    """Every stage answers for its own normals, positions and folds. Only the state carries gradients between them."""
    batch, graph = joined([one._replace(noise=one.noise * log_uniform(random, 0.85, 1.18)) for one in examples])
    true_areas = area_vectors(batch.clean, batch.triangles)
    truth, clean = torch.tensor(unit_rows(true_areas)).float(), torch.tensor(batch.clean).float()
    areas = torch.tensor(np.linalg.norm(true_areas, axis=1)).float()
    weights = torch.tensor(1 / (batch.level + 0.2)).float() * areas / (areas + 0.03)
    corners, interior = torch.tensor(graph.triangles).long().ravel(), torch.tensor(graph.interior[graph.triangles])
    points, guides, state, loss = batch.noisy, None, torch.zeros(len(areas), STATE), torch.zeros(())
    for index, stage in enumerate(stages):
        inputs = measure_features(graph, batch.noisy, points, guides, batch.noise)
        outputs, state = stage(inputs.features, graph.neighbors, state)
        *spreading, corner_weights = decode_weights(outputs, *tensors_of(*inputs[1:]), interior, torch)
        normals = NormalFiltering.apply(graph, *spreading)
        normals = normals / lengths(normals, 1e-6)[:, None]
        totals = torch.zeros(len(points)).index_add(0, corners, corner_weights.sum(dim=0).ravel())
        moved = VertexUpdate.apply(
            graph,
            batch.noisy,
            points,
            normals,
            corner_weights * (OVER_RELAXATION / totals).index_select(0, corners).view(-1, 3),
        )
        a, b, c = moved.float().index_select(0, corners).view(-1, 3, 3).unbind(1)
        crossed = torch.linalg.cross(b - a, c - a) / (2 * areas[:, None] + 1e-3)
        errors = lengths(crossed / lengths(crossed, 0.02)[:, None] - truth, 0.004)
        folds = (0.25 - (crossed * truth) @ torch.ones(3)).relu()
        total = (weights * (errors + 0.3 * lengths(normals - truth, 0.004) + folds.clamp(max=2))).mean()
        loss = loss + 1.6 ** (index + 1 - STAGES) * (total + 0.5 * lengths(moved.float() - clean, 0.01).mean())
        points, guides = moved.detach().numpy(), normals.detach().numpy()
    return loss


def train(network: torch.nn.Module, loss_of: Callable[[], torch.Tensor], steps: int, decay: float) -> None:
    """Muon (Jordan et al. 2024) for the hidden layers, with all matrices of a shape orthogonalised at once."""
    exits = [array for name, array in network.named_parameters() if name.endswith("exit")]
    hidden = [array for name, array in network.named_parameters() if not name.endswith("exit")]
    adam, momenta, recent = torch.optim.Adam(exits, betas=(0.9, 0.98)), torch.zeros(len(hidden), STATE, HIDDEN), []
    for step in range(steps):
        network.zero_grad()
        loss = loss_of()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5).isfinite():
            continue
        rate = min((step + 1) / 30, (steps - step) / decay, 1)
        adam.param_groups[0]["lr"] = 0.005 * rate
        adam.step()
        with torch.no_grad():
            gradients = torch.zeros_like(momenta)
            for array, gradient in zip(hidden, gradients, strict=True):
                window(gradient, array).copy_(array.grad)
            updates = orthogonalised(gradients.lerp(momenta.lerp_(gradients, 0.08), 0.92))
            for array, update in zip(hidden, updates, strict=True):
                array.mul_(1 - 3e-4 * rate).sub_(window(update, array), alpha=0.018 * rate)
        recent.append(loss.item())
        if len(recent) == 250:
            print(f"step {step + 1}: loss {np.mean(recent):.4f}", flush=True)
            recent.clear()


def window(matrix: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """The part of a (STATE, HIDDEN) matrix that stands for a weight matrix."""
    return matrix.T if len(like) == HIDDEN else matrix[: len(like)]


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = 3.4445 * matrices + (2.0315 * gram @ gram - 4.775 * gram) @ matrices
    return matrices


def train_estimator(sources: Sources, seed: int) -> dict[str, Array]:
    torch.manual_seed(seed)
    estimator, random = Network(5, 4), np.random.default_rng([seed, 2])
    sources = sources._replace(coarse=sources.coarse + sources.intricate)
    train(estimator, lambda: estimator_loss(estimator, random, sources), 4000, 3000)
    return estimator.arrays("estimator")


def train_white(sources: Sources, seed: int) -> dict[str, Array]:
    stages, random = new_cascade(seed), np.random.default_rng([seed, 3])
    train(stages, lambda: stages_loss(stages, random, white_examples(random, sources)), 1850, 1000)
    # A shorter, gentler round adds meshes whose density varies severalfold within a patch.
    uneven = [UnevenSource(source.points, source.triangles) for source in sources.dense[:350]]
    mixed = sources._replace(dense=sources.dense + uneven)
    train(stages, lambda: stages_loss(stages, random, white_examples(random, mixed)), 800, 1300)
    return cascade_arrays(stages, WHITE)


def train_sensor(sources: Sources, seed: int) -> dict[str, Array]:
    stages, random = new_cascade(seed), np.random.default_rng([seed, 6])
    train(stages, lambda: stages_loss(stages, random, sensor_examples(random, sources)), 1000, 700)
    return cascade_arrays(stages, SENSOR)


def new_cascade(seed: int) -> torch.nn.ModuleList:
    torch.manual_seed(seed)
    return torch.nn.ModuleList(Network(3, OUTPUT_COUNT) for _ in range(STAGES))


def cascade_arrays(stages: torch.nn.ModuleList, name: str) -> dict[str, Array]:
    return {key: array for index, stage in enumerate(stages) for key, array in stage.arrays(f"{name}{index}").items()}


TRAINERS = {"white": train_white, "sensor": train_sensor, "estimator": train_estimator}


def use_one_thread() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)


def make_source(make: Callable[[Generator], tuple[Array, Array]], seeds: list[int], index: int) -> Source:
    return Source(*make(np.random.default_rng([*seeds, index])))


def main() -> None:
    from denoising_meshes import coarse_mesh, dense_mesh, intricate_mesh

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--networks", nargs="+", choices=TRAINERS, default=[*TRAINERS], help="the rest are kept")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    seed = arguments.seed
    with ProcessPoolExecutor(2, initializer=use_one_thread) as pool:
        dense, coarse, intricate = (
            list(pool.map(partial(make_source, make, [seed, kind]), range(count), chunksize=20))
            for make, kind, count in ((dense_mesh, 0, 500), (coarse_mesh, 1, 200), (intricate_mesh, 4, 300))
        )
        random = np.random.default_rng([seed, 5])
        scans = [ScanSource(random, mesh) for mesh in dense + coarse]
        print("The meshes are made", flush=True)
        sources = Sources(dense, coarse, intricate, scans)
        weights = dict(np.load(WEIGHTS))
        for job in [pool.submit(TRAINERS[name], sources, seed) for name in arguments.networks]:
            weights |= job.result()
    np.savez(arguments.output, **weights)


if __name__ == "__main__":
    main()
