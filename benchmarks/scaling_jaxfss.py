"""The peer: jaxfss with the paper's settings. Run it where `pip install jaxfss` was run.

    python benchmarks/scaling_jaxfss.py FILE [--fix-c2] [--seeds 3]

FILE has rows of L, T, A and dA. A free c2 is taken to be negative, as for percolation.
"""

import argparse
import time

import jax
import jaxfss
import numpy as np
import optax


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--fix-c2", action="store_true", help="at 0")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    data, network = jaxfss.CriticalData.from_file(args.file), jaxfss.RationalMLP([20, 20, 1])
    L, T, A, variance = data.train_data.values()

    def critical(theta):
        c2 = 0.0 if args.fix_c2 else -jax.nn.softplus(theta[2])
        return 2 * jax.nn.sigmoid(theta[0]) - 1, jax.nn.softplus(theta[1]), c2

    def loss(unknowns):
        Tc, c1, c2 = critical(unknowns["fss"])
        F = network.apply(unknowns["mlp"], (T - Tc) * L**c1)
        return jaxfss.NLLLoss(A * L**c2, F, variance * L ** (2 * c2))

    rates = {"mlp": optax.adam(1e-3), "fss": optax.adam(1e-2)}
    adam = optax.multi_transform(rates, {name: name for name in rates})
    train = jax.jit(lambda unknowns: jaxfss.fit(loss, adam, unknowns, 10_000)[0]["fss"])
    for seed in range(args.seeds):
        unknowns = {"mlp": network.init(jax.random.PRNGKey(seed), T), "fss": np.zeros(3, "float32")}
        began = time.perf_counter()
        theta = train(unknowns).block_until_ready()
        seconds, (Tc, c1, c2) = time.perf_counter() - began, critical(theta)
        print(
            f"jaxfss, seed {seed}: Tc {data.bij_temperature.inverse(Tc):.6f}, c1 {c1:.4f}, "
            f"c2 {c2:.4f}, {seconds:.2f} s{'' if seed else ' with compilation'}"
        )


if __name__ == "__main__":
    main()
