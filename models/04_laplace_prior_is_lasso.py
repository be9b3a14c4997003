# %% [markdown]
# # 4. A Laplace prior is the lasso
#
# A prior with a sharp peak gives a mode with exact zeros. This lesson shows where they come from,
# and why an optimiser that expects a smooth function never finds them.
#
# The data are the diabetes patients again, with each predictor standardised.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import Lasso

import bayeslm as blm

plt.rcParams["figure.constrained_layout.use"] = True
raw = blm.datasets.load("diabetes")
data = ((raw - raw.mean()) / raw.std(ddof=0)).assign(y=raw["y"])
X, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy() - data["y"].mean()
n = len(y)

# %% [markdown]
# ## From the prior to the penalty
#
# The Laplace density with scale $b$ is $e^{-|\beta|/b}/2b$. Give it to each slope, and leave the
# intercept flat. Up to a constant,
#
# $$-\log p(\beta \mid y) = \frac{\text{RSS}(\beta)}{2\sigma^2} + \frac{1}{b}\sum_j |\beta_j|.$$
#
# Multiply by $2\sigma^2$, and the MAP minimises the **lasso** objective (Tibshirani 1996),
#
# $$\text{RSS}(\beta) + \lambda\sum_j |\beta_j|, \qquad \lambda = \frac{2\sigma^2}{b}.$$
#
# With $\sigma = 50$ and $b = 2.5$ the penalty is 2,000, and three slopes are exactly zero.
# scikit-learn divides the objective by $2n$, so its `alpha` is $\lambda/2n$.

# %%
model = blm.Model("y ~ .", data, prior=blm.Laplace(scale=2.5), sigma=50)
mode = model.find_map()
slopes = mode.coef.drop("Intercept")
print(mode)

assert np.isclose(mode.penalty, 2000)
assert mode.zeros == ["age", "s2", "s4"]
assert np.allclose(Lasso(alpha=2000 / (2 * n), tol=1e-12).fit(X, y).coef_, slopes)

# %% [markdown]
# ## The diamond and the disc
#
# Penalising a norm is equivalent to minimising the RSS within a budget for that norm. In two
# dimensions the lasso's budget is a diamond and ridge's is a disc. Grow the ellipses of equal RSS
# until one touches the budget. It often meets the diamond at a corner, where a slope is zero. The
# disc has no corners.

# %%
pair = ["bmi", "s4"]
two = {
    name: blm.Model("y ~ bmi + s4", data, prior=prior).find_map().coef[pair].to_numpy()
    for name, prior in [
        ("least squares", blm.Flat()),
        ("lasso", blm.Laplace(penalty=24_000)),
        ("ridge", blm.Normal(penalty=800)),
    ]
}
assert two["lasso"][1] == 0
assert np.all(two["ridge"] != 0)

# %% alt="An ellipse of equal RSS touches the diamond at a corner and the disc off the axes."
angle = np.linspace(0, 2 * np.pi, 201)
circle = np.array([np.cos(angle), np.sin(angle)])
root, centre = np.linalg.cholesky(data[pair].cov()).T, two["least squares"]
fig, axes = plt.subplots(1, 2, figsize=(5.6, 2.7), sharex=True, sharey=True)
for ax, name, order in zip(axes, ["lasso", "ridge"], [1, 2], strict=True):
    edge = circle / np.linalg.norm(circle, order, axis=0) * np.linalg.norm(two[name], order)
    ax.fill(*edge, alpha=0.3)
    reach = np.linalg.norm(root @ (two[name] - centre))
    for share in (1 / 3, 2 / 3, 1):
        ring = centre[:, None] + share * reach * np.linalg.solve(root, circle)
        ax.plot(*ring, "C1", linewidth=1)
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.axvline(0, color="grey", linewidth=0.5)
    ax.plot(*centre, "k+", *two[name], "ko")
    ax.set(title=name.capitalize(), xlabel="bmi", aspect="equal")
axes[0].set(ylabel="s4")
plt.show()

# %% [markdown]
# ## Soft-thresholding
#
# The gradients say the same. Ridge pulls a slope towards zero with the force $2\lambda\beta$, which
# fades as the slope gets there. The lasso pulls with the force $\lambda$, however small the slope
# is. At zero it has a kink, and can resist any force from the data up to $\lambda$ in size.
#
# Take one column of unit length, whose least-squares slope is $z$. The objective is
# $(\beta - z)^2 + \lambda|\beta|$ plus a constant. For $\beta > 0$ its derivative vanishes at
# $z - \lambda/2$, which is positive only if $z > \lambda/2$. The negative side is the mirror image,
# and in between the minimum is at the kink. This is **soft-thresholding**:
#
# $$\hat\beta = \text{sign}(z)\max(|z| - \lambda/2,\, 0).$$
#
# Ridge gives $z/(1 + \lambda)$, which is zero only if $z$ is. When the columns are orthonormal,
# these formulas apply to each slope separately.


# %%
def soft(z, threshold):
    return np.sign(z) * np.maximum(np.abs(z) - threshold, 0)


Q = np.linalg.qr(X).Q
orthonormal = blm.Model.from_arrays(Q, y, prior=blm.Laplace(penalty=400)).find_map()
assert np.allclose(orthonormal.coef.drop("Intercept"), soft(Q.T @ y, 400 / 2))

# %% alt="The gradient of each penalty, and the estimate that each gives."
z = np.linspace(-3, 3, 601)
fig, (left, right) = plt.subplots(1, 2, figsize=(5.6, 3))
left.plot(z, 2 * np.sign(z), z, 4 * z)
left.set(xlabel="β", title="The penalty's gradient, λ = 2", xlim=(-1, 1), ylim=(-4, 4))
right.plot(z, soft(z, 1), label="lasso")
right.plot(z, z / 3, label="ridge")
right.plot(z, z, ":", color="grey", label="no penalty")
right.set(xlabel="Least-squares slope z", title="The estimate")
fig.legend(loc="outside lower center", ncols=3)
plt.show()

# %% [markdown]
# ## The two paths
#
# As the penalty grows, the lasso's slopes reach zero one after another, and `bmi` is the last to
# go. Ridge's slopes approach zero without stopping there.

# %%
paths = {
    "Lasso": model.path(np.geomspace(50_000, 10, 100)).coef,
    "Ridge": blm.Model("y ~ .", data, prior=blm.Normal()).path(np.geomspace(1e5, 0.1, 100)).coef,
}
paths = {name: path.drop(columns="Intercept") for name, path in paths.items()}

assert (paths["Lasso"] != 0).sum().idxmax() == "bmi"
assert (paths["Lasso"].iloc[0] == 0).all()
assert (paths["Ridge"] != 0).all(axis=None)

# %% alt="The ten slopes against the penalty, for the lasso and for ridge."
fig, axes = plt.subplots(2, figsize=(5.6, 5), sharey=True)
for ax, (name, path) in zip(axes, paths.items(), strict=True):
    lines = ax.semilogx(path.index, path.to_numpy())
    ax.set(title=name, xlabel="λ", ylabel="Slope")
fig.legend(lines, path.columns, loc="outside right center")
plt.show()

# %% [markdown]
# ## Why gradient descent finds no zeros
#
# Treat the derivative of $|\beta|$ as the sign of $\beta$, as automatic differentiation does. Near
# zero the steps do not get smaller, so a slope that belongs at zero jumps back and forth across it.
#
# **Proximal gradient descent** cures this. It takes a gradient step on $\text{RSS}/2n$ alone, and
# then soft-thresholds at $\eta\lambda/2n$. That second step treats the kink exactly, and maps a
# whole interval to zero. Coordinate descent, which scikit-learn uses, soft-thresholds one slope at
# a time.

# %%
rate, steps = 0.2, 5000
plain = np.zeros((steps + 1, X.shape[1]))
for t in range(steps):
    gradient = -2 * X.T @ (y - X @ plain[t]) + 2000 * np.sign(plain[t])
    plain[t + 1] = plain[t] - rate * gradient / (2 * n)
plain = pd.DataFrame(plain, columns=slopes.index)
proximal = model.find_map("gradient_descent", learning_rate=rate, steps=steps)

assert (plain.iloc[1:] != 0).all(axis=None)
assert proximal.zeros == mode.zeros
assert np.allclose(proximal.coef, mode.coef)

# %% alt="Plain descent chatters about zero for ever; proximal descent lands on it and stays."
fig, ax = plt.subplots(figsize=(5.6, 2.9))
ax.plot(plain["age"][:60], ".-", linewidth=0.8, label="plain")
ax.plot(proximal.trajectory["age"][:60], ".-", linewidth=0.8, label="proximal")
ax.set(xlabel="Step", ylabel="Slope of age")
ax.legend()
plt.show()

# %% [markdown]
# PyMC's `find_MAP` assumes a smooth function too. In the table, `find_MAP_plain` has no exact zeros
# and misses the other slopes. The check looks for the cause by removing one obstacle at a time, and
# on these standardised columns it is the kink. There is a form that the optimiser can solve: write
# $\beta = u - v$ with $u, v \geq 0$ and penalise $u + v$. The kink becomes a bound, on which it can
# stop exactly. That is the column `find_MAP`.

# %%
check = model.check_map()
print(check)

assert check.ok
assert check.cause == "kink"
assert (check.table["find_MAP_plain"] != 0).all()
assert (check.table.loc[mode.zeros, "find_MAP"] == 0).all()

# %% [markdown]
# Do not blame the kink for every miss. With raw columns and a response in hundredths, the
# coefficients differ widely in size, so the optimiser makes slow progress and takes that for
# convergence. It then misses by more, even under a Normal prior, which has no kink.

# %%
unscaled = blm.Model("y ~ .", raw.assign(y=100 * raw["y"]), prior=blm.Normal()).check_map()
print(unscaled.differences)

assert unscaled.cause == "units"
assert unscaled.differences["find_MAP_plain"] > check.differences["find_MAP_plain"]

# %% [markdown]
# ## Exercises
#
# **Exercise 1.** What is the smallest penalty at which every slope is zero?

# %% [markdown] tags=["solution"]
# At $\beta = 0$ the data push slope $j$ with the force $2x_j^\top y$, where $y$ is centred. The
# kink holds while that is at most $\lambda$ in size. The largest force is on `bmi`, and is 39,921.

# %% tags=["solution"]
largest = np.abs(2 * X.T @ y).max()
above, below = model.path([1.001 * largest, 0.999 * largest]).coef[slopes.index].to_numpy()
assert round(largest) == 39_921
assert not above.any()
assert list(slopes.index[below != 0]) == ["bmi"]

# %% [markdown]
# **Exercise 2.** Suppose that you know the set $A$ of non-zero slopes, and their signs $s$. Find
# their values in closed form. How would you confirm that $A$ and $s$ were right?

# %% [markdown] tags=["solution"]
# With the signs fixed, the penalty is the linear function $\lambda s^\top\beta_A$. The gradient
# vanishes at
#
# $$\beta_A = (X_A^\top X_A)^{-1}(X_A^\top y - \lambda s/2).$$
#
# The guess was right if these have the signs $s$, and the force on every other slope is at most
# $\lambda$.

# %% tags=["solution"]
active = (slopes != 0).to_numpy()
A, signs = X[:, active], np.sign(slopes[active])
closed = np.linalg.solve(A.T @ A, A.T @ y - 2000 * signs / 2)
assert np.allclose(closed, slopes[active])
assert np.all(np.abs(2 * X[:, ~active].T @ (y - A @ closed)) <= 2000)

# %% [markdown]
# **Exercise 3.** The slope of `s4` is zero in the mode. Does `s4` tell us nothing about the
# disease? Look at its posterior, and then drop `s3` and `s5` from the model.

# %% [markdown] tags=["solution"]
# **A zero in the mode does not mean no effect.** No posterior draw of this slope is zero, and its
# 95% interval reaches beyond 5. The lasso dropped `s4` because correlated columns can do its work.
# Without two of them, it has the second largest slope.

# %% tags=["solution"]
fit = model.sample(seed=4)
assert fit.idata.posterior["beta"].sel(coef="s4").all()
assert fit.summary(prob=0.95).loc["s4", "upper"] > 5

without = blm.Model("y ~ . - s3 - s5", data, prior=blm.Laplace(scale=2.5), sigma=50).find_map()
assert without.coef.drop("Intercept").abs().rank(ascending=False)["s4"] == 2
