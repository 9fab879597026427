import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()


def get_inputs():
    return [torch.rand(64, 64)]


def get_init_inputs():
    return []
