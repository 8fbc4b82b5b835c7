"""Lines of torch for `programs`. Only inputs are compared, so rounding never picks a branch."""

CAUSAL = "torch.ones(n, n, dtype=torch.bool).triu(1)"
ATTEND = "F.scaled_dot_product_attention(x[None], b[None], a[None]{})[0]"

# Each keeps the shape of x.
# fmt: off
STEPS = [
    "x = x + b", "x = x * b - 2", "x = 1 - x / 2", "x = x / b", "x = x / (b * b + 1)", "x = x @ w",
    "x = x @ b.T @ a", "x = x ** 2", "x = x.sub(b, alpha=3)", "x = torch.addcmul(x, a, b, value=2)",
    "x = F.linear(x, w, b[0])", "x = torch.einsum('ij,kj->ik', x, w)", "x = x * b / b",
    "x = x.tanh().exp()", "x = x.sin() + b.cos()", "x = x.abs()", "x = x.relu()", "x = x.sigmoid()",
    "x = F.gelu(x)", "x = F.gelu(x, approximate='tanh')", "x = F.silu(x)", "x = x.clamp(-1, 2)",
    "x = x.clamp(min=1, max=0)", "x = torch.maximum(x, b)", "x = F.leaky_relu(x, 0.25)",
    "x = x + b.sqrt() ** 2", "x = x + b.log().exp()", "x = x * (b * b + 1).rsqrt()",
    "x = x + b ** 0.5", "x = x * b ** -1", "x = x + 0 * b.log()", "x = x + a.abs() ** b",
    # Reductions
    "x = x - x.mean(-1, keepdim=True)", "x = x + x.sum(0)", "x = x - x.amax(-1, keepdim=True)",
    "x = x + b.min(0).values", "x = x + x.var(-1, keepdim=True)", "x = x + x.var(0, correction=0)",
    "x = x + b.std(0)", "x = x.cumsum(0)", "x = x.cumsum(-1)", "x = x.softmax(-1)",
    "x = x.softmax(0)", "x = x.log_softmax(-1)", "x = x - x.logsumexp(0)",
    "x = F.layer_norm(x, (d,), b[0], a[-1], 0.5)", "x = x + x[1:].sum(0)", "x = x + x[1:].mean(0)",
    "x = x + x[:-1].amax(0)", "x = x + b.norm(dim=-1, keepdim=True)",
    # Masks
    "x = x.tril()", "x = x.triu(1)", "x = x.tril(-1)", "x = torch.where(b > 0, x, a)",
    "x = x.masked_fill(b >= a, 2)", "x = x * (b != 0)", "x = torch.where(b != 0, x / b, 0)",
    "x = x * ((a > 0) & ~(b < 1))", "x = x.masked_fill(b > 0, -inf).softmax(-1)",
    "x = x.masked_fill(b > 0, -inf).tanh()",
    "x = (x.tanh() + torch.full_like(x, -inf).triu(1)).exp()",
    "x = x + (b * -inf).isneginf()", "x = x + (b.masked_fill(a > 0, -inf) * b).exp().clamp(max=1)",
    "x = x + torch.full_like(x, -inf).triu(1) * 0",
    f"x = (x @ b.T).masked_fill({CAUSAL}, -inf).softmax(-1) @ a",
    f"x = (x @ b.T).masked_fill(~{CAUSAL}, -inf).softmax(-1) @ a",
    f"x = {ATTEND.format('')}", f"x = {ATTEND.format(', is_causal=True')}",
    f"x = {ATTEND.format(f', attn_mask={CAUSAL}')}",
    # Views and indices
    "x = x.flip(0)", "x = x.roll(1, 0)", "x = x.roll(-2, 1)", "x = x.T.reshape(n, d)",
    "x = x.reshape(d, n).T", "x = x.flatten().flip(0).view(n, d)", "x = x[-1].expand(n, d) + b",
    "x = torch.cat([x[1:], b[:1]])", "x = torch.cat([b[:, -2:], x[:, :-2]], 1)",
    "x = torch.stack([x, b], -1).flatten(1)[:, :d]",
    "x = torch.stack([x, b], -1).flatten(1)[:, 1::2]",
    "x = x.repeat(2, 1)[1:n + 1]", "x = x[torch.arange(n).flip(0)]", "x = x[torch.arange(n) - 1]",
    "x = x + x[torch.ones(n, dtype=torch.uint8)].sum(0)", "x = x * w.diagonal()",
    "x = x.reshape(n, 2, -1).softmax(-1).flatten(1)", "x = x.reshape(n, -1, 2).flip(-1).flatten(1)",
    "x = x.reshape(n, 2, -1).transpose(1, 2).reshape(n, d)",
    "x = torch.cat(x.chunk(2, -1)[::-1], -1)",
    "x = x.reshape(n, 2, -1).transpose(0, 1).cumsum(1).transpose(0, 1).reshape(n, d)",
    "x = torch.stack([-x[:, 1::2], x[:, ::2]], -1).flatten(1)",
    "x = F.pad(x, (1, 0))[:, :-1]", "x = x + x[:1].squeeze().sum(0)",
    # Writes
    "x += b", "x.mul_(x)", "x -= x[:, :1]", "x -= x[:, :1].clone()", "x[0] = b[-1]",
    "x[1:] = x[:-1]",
    "x[1:] += x[:-1].clone()", "x[:, ::2] = 0", "x.T[0].add_(1)", "y = x[0]; x += 1; x = x * y",
    "y = x.T.contiguous(); y += 1", "y = x.T.reshape(-1); y *= 2", "x[b > 0] = 1", "x[-1:].zero_()",
    "x.diagonal().fill_(3)", "x.masked_fill_(a < b, 0)", "y = x.detach(); y.relu_()",
    "x[torch.tensor([0, 0])] += 1",
    # Sizes
    "x = x / d", "x = x * d ** -0.5", "x = x / torch.sym_sqrt(d)", "x = x * len(x)",
    "x = x / (n - 1)", "x = x + n // 2",
    "x = x + d % 2", "x = x + min(n, 3)", "x = x + torch.arange(d)",
    "x = x * torch.arange(1, n + 1)[:, None]", "x = x + torch.arange(0, d, 2).sum()",
    "x = x + torch.arange(1, 1.1, 0.1, dtype=x.dtype).sum()", "x = x + torch.arange(d) // 2",
    "x = x @ torch.eye(d, dtype=x.dtype)", "x = x + 1 if n > 4 else x", "x = -x if d == 1 else x",
    "x = x if n == d else 2 * x", "x = x if d % 2 else b", "x = x + x[:4].sum(0)", "x = x + x[1]",
    "x = x + x[:, -5:].sum(1, keepdim=True)", "x = x + sum(b[k] for k in range(n))",
]

ENDS = [
    "x = x.T", "x = x.flatten()", "x = x.T.flatten()", "x = x.sum(-1)", "x = x.mean().reshape(1)",
    "x = x[:2]", "x = x[1:]", "x = x[::2]", "x = x[:, -1]", "x = x @ b.T", "x = x.amax(0)",
    "x = x[None].squeeze()", "x = torch.cat([x, b])", "x = torch.stack([x, b], 1)",
    "x = x.chunk(2, -1)[0]", "x = x.view(n, 2, -1).transpose(0, 1)", "x = x[:, None] * b",
]

# A line, one that does the same, and near misses.
PAIRS = [
    ("x = (x @ b.T) @ a", "x = x @ (b.T @ a)", "x = x @ (a.T @ b)"),
    ("x = (x @ w).T", "x = w.T @ x.T", "x = w @ x.T"),
    ("x = x.softmax(-1)", "x = (x - x.amax(-1, keepdim=True)).softmax(-1)", "x = x.softmax(0)"),
    ("x = x.softmax(-1)", "x = (x + b[:, :1]).softmax(-1)", "x = (x + b[:1]).softmax(-1)"),
    ("x = x.log_softmax(-1)", "x = x - x.logsumexp(-1, True)", "x = x - x.amax(-1, True)"),
    ("x = x.sum(0)", "x = x[0] + x[1:].sum(0)", "x = x[:4].sum(0)", "x = x[0] + x[-1]"),
    ("x = x.sum(0)", "x = x.flip(0).sum(0)", "x = x.cumsum(0)[0]", "x = x.mean(0) * d"),
    ("x = x.cumsum(0)", "x = x.new_ones(n, n).tril() @ x", "x = x.new_ones(n, n).triu() @ x"),
    ("x = x + 0", "x = x.tril() + x.triu(1)", "x = x.tril() + x.triu()", "x = x * (n < 5)"),
    ("x = x + 0", "x = x.relu() - (-x).relu()", "x = x.abs()", "x = (x * x).sqrt()"),
    ("x = x + 0", "x = x.roll(1, 0).roll(-1, 0)", "x = x.flip(0)", "x = x.T.reshape(n, d)"),
    ("x = x + 0", "x = x * b / b", "x = x + b.sqrt() ** 2 - b", "x = x if n > 1 else -x"),
    ("x = x.var(-1, correction=0)", "x = (x * x).mean(-1) - x.mean(-1) ** 2", "x = x.var(-1)"),
    ("x = x - x[:, :1]", "x -= x[:, :1].clone()", "x -= x[:, :1]"),
    ("x = x * (b > 0)", "x = x.masked_fill(b <= 0, 0)", "x = x.masked_fill(b < 0, 0)"),
    ("x = F.silu(x)", "x = x * x.sigmoid()", "x = F.gelu(x)"),
    (
        f"x = {ATTEND.format(', is_causal=True, scale=1')}",
        f"x = (x @ b.T).masked_fill({CAUSAL}, -inf).softmax(-1) @ a",
        f"x = (x @ b.T).masked_fill({CAUSAL}, 0).softmax(-1) @ a",
        f"x = {ATTEND.format(', is_causal=True')}",
    ),
]
# fmt: on
