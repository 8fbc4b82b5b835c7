"""A whole encoder as a reader might write it. The tests change a line or two of this text."""

import math

import torch
import torch.nn.functional as F
from torch import nn


class Attention(nn.Module):
    def __init__(self, d, h):
        super().__init__()
        self.h, self.d_k = h, d // h
        self.w_q, self.w_k, self.w_v, self.w_o = (nn.Linear(d, d) for _ in range(4))
        self.drop = nn.Dropout(0.1)

    def cut(self, y):
        b, t, d = y.shape
        return y.view(b, t, self.h, self.d_k).transpose(1, 2)

    def forward(self, x, mask=None):
        b, t, d = x.shape
        q = self.cut(self.w_q(x))
        k = self.cut(self.w_k(x))
        v = self.cut(self.w_v(x))
        scores = q @ k.transpose(-2, -1)
        scores = scores / math.sqrt(self.d_k)
        if mask is not None:
            scores = scores.masked_fill(mask[:, None, None, :] == 0, -1e9)
        weights = scores.softmax(dim=-1)
        z = self.drop(weights) @ v
        z = z.transpose(1, 2).reshape(b, t, d)
        return self.w_o(z)


class Norm(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(d)), nn.Parameter(torch.zeros(d))

    def forward(self, x):
        mean = x.mean(-1, keepdim=True)
        variance = x.var(-1, keepdim=True, correction=0)
        y = (x - mean) / (variance + 1e-6).sqrt()
        return y * self.gain + self.bias


class Network(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.up, self.down = nn.Linear(d, 20), nn.Linear(20, d)

    def forward(self, x):
        hidden = F.relu(self.up(x))
        return self.down(hidden)


class Block(nn.Module):
    def __init__(self, d, h):
        super().__init__()
        self.attention, self.network = Attention(d, h), Network(d)
        self.norm1, self.norm2 = Norm(d), Norm(d)

    def forward(self, x, mask=None):
        y = self.norm1(x + self.attention(x, mask))
        return self.norm2(y + self.network(y))


class Positions(nn.Module):
    def __init__(self, d):
        super().__init__()
        even = torch.arange(0, d, 2)
        angles = torch.arange(200)[:, None] / 10000 ** (even / d)
        self.register_buffer("table", torch.stack([angles.sin(), angles.cos()], -1).flatten(1))

    def forward(self, x):
        return x + self.table[: x.size(1)]


class Model(nn.Module):
    def __init__(self, d=12, h=2):
        super().__init__()
        self.embed, self.positions = nn.Embedding(30, d), Positions(d)
        self.blocks = nn.ModuleList(Block(d, h) for _ in range(2))
        self.head = nn.Linear(d, 5)

    def forward(self, ids, mask=None):
        x = self.positions(self.embed(ids) * math.sqrt(12))
        for block in self.blocks:
            x = block(x, mask)
        return self.head(x[:, 0])
