"""The loop of examples/burgers in PyTorch, to compare the time of a step."""

import argparse
import math
import time

import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=int, nargs="?", default=5_000)
    parser.add_argument("iterations", type=int, nargs="?", default=8_000)
    arguments = parser.parse_args()

    torch.manual_seed(1)
    torch.set_default_dtype(torch.float64)
    layers = []
    for inputs, units in ((2, 24), (24, 24), (24, 24), (24, 24), (24, 1)):
        dense = torch.nn.Linear(inputs, units)
        torch.nn.init.xavier_uniform_(dense.weight)
        torch.nn.init.zeros_(dense.bias)
        layers += [dense, torch.nn.Tanh()]
    model = torch.nn.Sequential(*layers[:-1])

    even = 2 * torch.rand(arguments.points) - 1
    inside = torch.stack([torch.rand(arguments.points), even * (0.2 + 0.8 * even * even)], 1).requires_grad_()
    times = torch.linspace(0, 1, 100)
    one = torch.ones_like(times)
    edge = torch.stack([torch.cat([0 * one, times, times]), torch.cat([2 * times - 1, -one, one])], 1)
    edge_values = -torch.sin(math.pi * edge[:, 1])

    weights = list(model.parameters())
    optimizer = torch.optim.LBFGS(
        weights,
        max_iter=arguments.iterations,
        max_eval=25 * arguments.iterations,
        tolerance_grad=1e-8,
        tolerance_change=0,
        history_size=200,
        line_search_fn="strong_wolfe",
    )
    losses = []

    def evaluate() -> torch.Tensor:
        optimizer.zero_grad()
        u = model(inside)[:, 0]
        (slopes,) = torch.autograd.grad(u.sum(), inside, create_graph=True)
        (bends,) = torch.autograd.grad(slopes[:, 1].sum(), inside, create_graph=True)
        residual = slopes[:, 0] + u * slopes[:, 1] - 0.01 / math.pi * bends[:, 1]
        loss = residual.square().mean() + 10 * (model(edge)[:, 0] - edge_values).square().mean()
        loss.backward(inputs=weights)
        losses.append(loss.item())
        return loss

    evaluate()  # What PyTorch sets up on first use is not timed.
    losses.clear()
    start = time.perf_counter()
    optimizer.step(evaluate)
    seconds = time.perf_counter() - start
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    print(
        f"loss {min(losses):.2e} after {optimizer.state[weights[0]]['n_iter']} iterations, {len(losses)} evaluations "
        f"and {seconds:.2f} s: {1e3 * seconds / len(losses):.2f} ms an evaluation"
    )


if __name__ == "__main__":
    main()
